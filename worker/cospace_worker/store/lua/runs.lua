-- A run is one computation, shared by every job that asked for it.
--
--   queued -> running -> succeeded | failed
--      ^---------'
--
-- Each time that it is queued it gets a new ticket. Only the holder of its current ticket can
-- change it, so a worker that was given up for dead can publish nothing.

local BUCKETS = {0.05, 0.25, 1, 5, 30, 120, 600, 3600}

-- What a transform and its shards do differently, which transforms.lua fills in.
local shards = {}

local function observe(name, kind, milliseconds)
  count(name .. '|' .. kind .. '|sum', milliseconds)
  count(name .. '|' .. kind .. '|+Inf')
  for _, bound in ipairs(BUCKETS) do
    count(name .. '|' .. kind .. '|' .. bound, milliseconds <= 1000 * bound and 1 or 0)
  end
end

local function is_active(run)
  return run.status == 'queued' or run.status == 'running'
end

local function ticket_of(run)
  return {id = run.id .. '-' .. run.turn, lane = run.lane, parent = run.parent}
end

local function run_of(ticket)
  local id, turn = string.match(ticket, '^(.+)-(%d+)$')
  local run = id and fields(key('run', id))
  if run and run.turn == turn then return run end
end

local function running_under(ticket)
  local run = run_of(ticket)
  if run and run.status == 'running' then return run end
end

-- Tickets that RQ must gain and lose. The caller sees to that, and a sweep makes up for a crash.
local issued, voided = {}, {}

local function queue_run(run)
  if run.parent then shards.abandon(run) end
  if run.turn then table.insert(voided, ticket_of(run)) end
  run.turn = (run.turn or 0) + 1
  call('HSET', key('run', run.id), 'status', 'queued', 'turn', run.turn, 'lane', run.lane,
    'stage', 'queued', 'fraction', 0)
  call('ZREM', key('leases'), run.id)
  call('ZADD', key('queued'), now, run.id)
  table.insert(issued, ticket_of(run))
  announce(run.id .. ':progress')
end

local function deactivate(run)
  if run.kind == 'transform' then shards.stop(run) end
  call('ZREM', key('queued'), run.id)
  call('ZREM', key('leases'), run.id)
  call('HDEL', key('run', run.id), 'host', 'pid')
  count('reserved', -run.reserved)
  release(cjson.decode(run.borrowed), run.id .. ':borrowed')
end

local function forget_request(run)
  if call('GET', key('cache', run.request)) == run.id then call('DEL', key('cache', run.request)) end
end

local function finish(run, status)
  deactivate(run)
  call('HSET', key('run', run.id), 'status', status, 'finished_at', now)
  for _, job in ipairs(call('SMEMBERS', key('run', run.id, 'jobs'))) do
    call('ZADD', key('expiries'), now + settings.ttl, job)
  end
  count('runs|' .. run.kind .. '|' .. status)
  observe('run', run.kind, now - run.started_at)
  announce(run.id)
end

local function fail(run, code, detail)
  if run.parent then return shards.fail(run, code, detail) end
  call('HSET', key('run', run.id), 'error', cjson.encode({code = code, detail = detail}))
  forget_request(run)
  finish(run, 'failed')
end

local function lose(run, cause)
  count('crashes')
  if tonumber(run.attempts) < settings.max_attempts then return queue_run(run) end
  table.insert(voided, ticket_of(run))
  fail(run, 'worker_crashed', 'The job was tried ' .. run.attempts .. ' times. The last time, ' ..
    cause .. '. If the machine ran out of memory, send fewer rows or run fewer workers.')
end

-- Removes a run that no job wants. Its worker finds the ticket void, and kills the computation.
local function drop_run(run)
  if is_active(run) then
    deactivate(run)
    if run.turn then table.insert(voided, ticket_of(run)) end
  end
  forget_request(run)
  release(cjson.decode(run.owned), run.id)
  if run.model then release({run.model, run.extras}, run.id) end
  count('bytes', -call('STRLEN', key('run', run.id, 'report')))
  call('UNLINK', key('run', run.id), key('run', run.id, 'report'))
end

-- Containers are hosts of their own, but share the cores of the machine in the middle of their name.
local function neighbors_on(host)
  local machine, here, around = string.match(host, '/.+/') or host, 0, 0
  for _, id in ipairs(call('ZRANGE', key('leases'), 0, -1)) do
    local other = call('HGET', key('run', id), 'host')
    if other == host then here = here + 1 end
    if (string.match(other, '/.+/') or other) == machine then around = around + 1 end
  end
  return {here, around}
end

function operations.claim(a)
  local run = run_of(a.ticket)
  if not run or not is_active(run) then return false end
  if run.status == 'queued' then
    call('HSET', key('run', run.id), 'status', 'running', 'attempts', run.attempts + 1,
      'stage', 'load', 'started_at', now, 'host', a.host, 'pid', a.pid)
    observe('wait', run.kind, now - call('ZSCORE', key('queued'), run.id))
    call('ZREM', key('queued'), run.id)
    call('ZADD', key('leases'), now + settings.lease, run.id)
    announce(run.id .. ':progress')
    if run.parent then shards.claimed(run) end
  elseif run.host ~= a.host or tonumber(run.pid) ~= a.pid then
    return false
  end
  local jobs = call('SRANDMEMBER', key('run', run.parent or run.id, 'jobs'), 10)
  return {ticket = a.ticket, spec = run.spec, jobs = jobs, neighbors = neighbors_on(a.host),
    shard = tonumber(run.shard)}
end

function operations.renew(a)
  local run = running_under(a.ticket)
  if not run then return false end
  call('ZADD', key('leases'), now + settings.lease, run.id)
  return neighbors_on(run.host)
end

function operations.report_progress(a)
  local run = running_under(a.ticket)
  if not run then return false end
  call('HSET', key('run', run.id), 'stage', a.stage, 'fraction', a.fraction)
  if run.parent then shards.progressed(run) else announce(run.id .. ':progress') end
  return true
end

function operations.publish(a)
  local run, blobs = running_under(a.ticket), {a.model, a.extras}
  if not run then
    discard(blobs)
    return false
  end
  if not all_whole(blobs) then return {refused = 'write_interrupted'} end
  hold(blobs, run.id)
  call('SET', key('run', run.id, 'report'), a.report)
  count('bytes', #a.report)
  call('HSET', key('run', run.id), 'model', a.model, 'extras', a.extras, 'arrays', a.arrays,
    'summary', a.summary, 'usage', a.usage, 'verdict', a.verdict, 'stage', 'done', 'fraction', 1)
  count('verdicts|' .. run.kind .. '|' .. a.verdict)
  finish(run, 'succeeded')
  return true
end

function operations.fail(a)
  local run = running_under(a.ticket)
  if run then fail(run, a.code, a.detail) end
  return run ~= nil
end

function operations.lose(a)
  local run = running_under(a.ticket)
  if run then lose(run, a.cause) end
  return run ~= nil
end

-- A run that was stopped on purpose waits again, and the attempt does not count.
function operations.hand_back(a)
  local run = running_under(a.ticket)
  if not run then return false end
  call('HINCRBY', key('run', run.id), 'attempts', -1)
  run.lane = a.lane or run.lane
  queue_run(run)
  return true
end

function operations.holders_on(a)
  local holders = {}
  for _, id in ipairs(call('ZRANGE', key('leases'), 0, -1)) do
    local run = call('HMGET', key('run', id), 'host', 'turn', 'pid')
    if run[1] == a.host then holders[id .. '-' .. run[2]] = tonumber(run[3]) end
  end
  return holders
end
