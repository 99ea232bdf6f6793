-- These files are joined into one script, so every operation is one atomic step in Redis.
-- A client that saw no reply sends an operation again, so each must be safe to repeat.

local call = redis.call
local operations = {}
local settings = cjson.decode(ARGV[1])
local clock = call('TIME')
local now = clock[1] * 1000 + math.floor(clock[2] / 1000)

local function key(...)
  return 'cospace:' .. table.concat({...}, ':')
end

local function fields(name)
  local flat, record = call('HGETALL', name), {}
  for i = 1, #flat, 2 do record[flat[i]] = flat[i + 1] end
  return #flat > 0 and record or nil
end

local function due(schedule)
  return call('ZRANGEBYSCORE', key(schedule), '-inf', now, 'LIMIT', 0, 500)
end

local function announce(topic)
  call('PUBLISH', key('changes'), topic)
end

local function count(name, amount)
  -- Older versions of Redis would pass minus zero on as -0, which is no integer.
  call('HINCRBY', key('counts'), name, string.format('%d', amount or 1))
end

local function counted(name)
  return tonumber(call('HGET', key('counts'), name)) or 0
end

-- The bytes left below `share` of Redis's own memory limit, if it has one.
local function redis_room(share)
  local info = call('INFO', 'memory')
  local limit = tonumber(string.match(info, '\nmaxmemory:(%d+)'))
  if not limit or limit == 0 then return math.huge end
  return share * limit - tonumber(string.match(info, '\nused_memory:(%d+)'))
end

-- New work leaves room for the results that accepted jobs have reserved.
local function refusal_of_new(bytes)
  local room = math.min(settings.budget - counted('bytes'), redis_room(0.8)) - counted('reserved')
  if bytes > room then return {refused = 'store_full', needed = bytes, room = math.max(room, 0)} end
end
