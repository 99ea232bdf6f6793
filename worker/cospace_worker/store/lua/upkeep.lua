-- What every process of the service does on a timer, and the entry of the script.

local function recover_expired_leases(silence)
  -- If nobody could sweep, Redis was away, and nobody could renew a lease either.
  if silence > settings.lease / 2 then
    for _, id in ipairs(call('ZRANGE', key('leases'), 0, -1)) do
      call('ZADD', key('leases'), now + settings.lease, id)
    end
  end
  for _, id in ipairs(due('leases')) do
    lose(fields(key('run', id)), 'its worker stopped answering')
  end
end

local function reissue_lost_tickets(queues)
  local waiting = {}
  for _, queue in ipairs(queues) do
    for _, ticket in ipairs(call('LRANGE', queue, 0, -1)) do waiting[ticket] = true end
  end
  for _, id in ipairs(call('ZRANGEBYSCORE', key('queued'), '-inf', now - settings.lease / 5)) do
    if not waiting[id .. '-' .. call('HGET', key('run', id), 'turn')] then
      queue_run(fields(key('run', id)))
    end
  end
end

function operations.sweep(a)
  local silence = now - (tonumber(call('GET', key('swept'))) or 0)
  if silence >= 0 and silence < settings.lease / 10 then return false end
  call('SET', key('swept'), now)
  recover_expired_leases(silence)
  reissue_lost_tickets(a.queues)
  for _, id in ipairs(due('expiries')) do delete_job(id) end
  for _, id in ipairs(due('datasets')) do delete_dataset(id) end
  for _, blob in ipairs(due('drafts')) do
    call('ZREM', key('drafts'), blob)
    discard({blob})
  end
  call('ZREMRANGEBYSCORE', key('workers'), '-inf', now)
  return counted('freed') > 0 and call('EXISTS', key('compacted')) == 0
end

function operations.note_compaction(a)
  if not call('SET', key('compacted'), 1, 'NX', 'PX', a.pause) then return false end
  call('HSET', key('counts'), 'freed', 0)
  return true
end

function operations.enlist(a)
  call('ZADD', key('workers'), now + settings.lease, a.worker)
  return true
end

function operations.retire(a)
  call('ZREM', key('workers'), a.worker)
  return true
end

function operations.statistics()
  return {counts = fields(key('counts')) or {}, queued = call('ZCARD', key('queued')),
    running = call('ZCARD', key('leases')), workers = call('ZCOUNT', key('workers'), now, '+inf')}
end

-- An older format is read as it is, but its release must not start on what this one adds.
function operations.format(a)
  local stored = tonumber(call('GET', key('format'))) or 0
  if stored < a.version then call('SET', key('format'), a.version) end
  return math.max(stored, a.version)
end

-- Redis 7 can tell whether its user may run a command, without running it.
function operations.forbidden(a)
  local forbidden = {}
  for _, words in ipairs(redis.acl_check_cmd and a.commands or {}) do
    if not redis.acl_check_cmd(unpack(words)) then table.insert(forbidden, words[1]) end
  end
  return forbidden
end

-- A Redis whose disk is full refuses every write, so these make none.
local READS = {get_dataset = 1, get_job = 1, earlier_job = 1, list_jobs = 1, find_model = 1,
  list_models = 1, get_shelf = 1, due_trash = 1, holders_on = 1, statistics = 1, forbidden = 1,
  due_litter = 1, format = 1}

-- A Redis whose memory is full refuses a script's first write unless that write frees memory, and
-- then allows the rest. Jobs must be able to end and to be deleted, so `refusal_of_new` decides.
if not READS[ARGV[2]] then call('DEL', key('nothing')) end
local value = operations[ARGV[2]](arguments)
return cjson.encode({value = value, issued = issued, voided = voided})
