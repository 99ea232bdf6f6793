-- Whether there is room for more: in the budget, in Redis's memory and on the disks.

-- The bytes left below `share` of Redis's own memory limit, if it has one.
local function redis_room(share)
  local info = call('INFO', 'memory')
  local limit = tonumber(string.match(info, '\nmaxmemory:(%d+)'))
  if not limit or limit == 0 then return math.huge end
  return share * limit - tonumber(string.match(info, '\nused_memory:(%d+)'))
end

-- A disk is {free, margin}, or nil if the caller cannot see it.
local function disk_room(disk, share_of_margin)
  return disk and disk[1] - share_of_margin * disk[2] or math.huge
end

local function short_of(code, needed, room)
  if needed > room then return {refused = code, needed = needed, room = math.max(room, 0)} end
end

local function has_shelf()
  return call('EXISTS', key('shelf')) == 1
end

-- New work leaves room for the results that accepted jobs have reserved. Of `bytes`, `filed` go to
-- the shelf. Redis's disk must also hold a second copy of its data while it rewrites its file.
local function refusal_of_new(bytes, filed)
  local held, reserved = counted('bytes') - counted('filed'), counted('reserved')
  local coming, unfiled = reserved, bytes - filed
  if has_shelf() then
    local runs = call('ZCARD', key('queued')) + call('ZCARD', key('leases'))
    coming = math.min(reserved, runs * settings.large)
  end
  local memory = math.min(settings.memory - held, redis_room(0.8)) - coming
  return short_of('store_full', bytes, settings.budget - counted('bytes') - reserved)
    or short_of('store_full', unfiled, memory)
    or short_of('disk_full', 2 * unfiled, disk_room(arguments.redis_disk, 1) - held - coming)
    or filed > 0 and short_of('disk_full', filed,
      disk_room(arguments.shelf_disk, 1) - reserved - (arguments.redis_disk and held or 0))
end

-- A result may use its own reservation, all that is not reserved, and half of a disk's margin.
local function refusal_of_result(bytes, filed, own)
  local unfiled, others = bytes - filed, counted('reserved') - own
  local memory = math.min(settings.memory - counted('bytes') + counted('filed'), redis_room(0.95))
  return short_of('result_too_large', bytes, settings.budget)
    or short_of('store_full', bytes, settings.budget - counted('bytes') - others)
    or short_of('store_full', unfiled, memory)
    or short_of('disk_full', unfiled, disk_room(arguments.redis_disk, 0.5))
    or filed > 0 and short_of('disk_full', filed, disk_room(arguments.shelf_disk, 0.5))
end
