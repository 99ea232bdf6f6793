-- A job is one submission. It shows the state of its run, unless it was canceled.

-- About what Redis spends on a job and its share of a run, beside the text that they hold.
local RECORD_BYTES = 2048
local SHOWN = {'status', 'stage', 'fraction', 'attempts', 'error', 'verdict', 'started_at',
  'finished_at', 'usage', 'arrays', 'model', 'extras', 'spec'}

local function job_record(id)
  local job = fields(key('job', id))
  if not job then return {refused = 'job_not_found', id = id} end
  if job.status ~= 'canceled' then
    for i, value in ipairs(call('HMGET', key('run', job.run), unpack(SHOWN))) do
      job[SHOWN[i]] = value or nil
    end
  end
  job.id, job.expires_at = id, tonumber(call('ZSCORE', key('expiries'), id))
  return job
end

local function leave_run(job)
  if call('SREM', key('run', job.run, 'jobs'), job.id) == 1
    and call('EXISTS', key('run', job.run, 'jobs')) == 0 then
    drop_run(fields(key('run', job.run)))
  end
  announce(job.id)
end

local function delete_job(id)
  local job = job_record(id)
  if job.refused then return job end
  leave_run(job)
  call('DEL', key('job', id))
  call('ZREM', key('jobs'), id)
  call('ZREM', key('expiries'), id)
  if job.idempotency then call('DEL', key('idempotency', job.idempotency)) end
  count('bytes', -job.bytes)
  return true
end

local function start_run(a)
  local new = a.run
  if call('ZCARD', key('queued')) >= settings.max_queue_depth then
    return {refused = 'queue_full', limit = settings.max_queue_depth}
  end
  local filed = has_shelf() and math.max(new.reserved - settings.large, 0) or 0
  local refusal = refusal_of_new(new.reserved, filed) or new.shards and shards.refusal(new)
  if refusal then return refusal end
  local owned, borrowed = cjson.decode(new.owned), cjson.decode(new.borrowed)
  if not (all_whole(owned) and all_whole(borrowed)) then return {refused = 'write_interrupted'} end
  hold(owned, new.id)
  hold(borrowed, new.id .. ':borrowed')
  count('reserved', new.reserved)
  call('HSET', key('run', new.id), 'id', new.id, 'kind', a.kind, 'request', a.request,
    'spec', new.spec, 'views', new.views, 'owned', new.owned, 'borrowed', new.borrowed,
    'reserved', new.reserved, 'attempts', 0)
  -- The files that a transform reads may change, so it is never shared.
  if new.shards then return shards.begin(new) end
  call('SET', key('cache', a.request), new.id)
  queue_run(new)
end

local function add_job(a, run, outcome)
  local name, cached = key('job', a.id), outcome == 'cached'
  local bytes = RECORD_BYTES + #run.views + #a.filenames
  call('HSET', name, 'run', run.id, 'kind', a.kind, 'request', a.request, 'views', run.views,
    'filenames', a.filenames, 'cached', cached and 1 or 0, 'created_at', now, 'bytes', bytes)
  call('SADD', key('run', run.id, 'jobs'), a.id)
  call('ZADD', key('jobs'), call('INCR', key('sequence')), a.id)
  if cached or run.shards == 0 then call('ZADD', key('expiries'), now + settings.ttl, a.id) end
  if a.idempotency then
    call('HSET', name, 'idempotency', a.idempotency)
    call('SET', key('idempotency', a.idempotency), a.id)
  end
  count('bytes', bytes)
  count('submissions|' .. a.kind .. '|' .. outcome)
  count('cache_hits', cached and 1 or 0)
  return job_record(a.id)
end

-- The job that this very submission, or one with its idempotency key, has already made.
function operations.earlier_job(a)
  local earlier = job_record(a.idempotency and call('GET', key('idempotency', a.idempotency)) or a.id)
  if earlier.refused then return false end
  return earlier.request == a.request and earlier or {refused = 'idempotency_mismatch'}
end

-- Without `run`, this only joins a run that exists, and answers false if there is none.
function operations.submit(a)
  local earlier = operations.earlier_job(a)
  if earlier then return earlier end
  local shared = call('GET', key('cache', a.request))
  if shared then
    local run = fields(key('run', shared))
    return refusal_of_new(RECORD_BYTES, 0)
      or add_job(a, run, is_active(run) and 'joined' or 'cached')
  end
  if not a.run then return false end
  return start_run(a) or add_job(a, a.run, 'new')
end

function operations.get_job(a)
  return job_record(a.id)
end

-- A page looks at a bounded number of jobs, so with a filter it may be short and yet have a next.
function operations.list_jobs(a)
  local page = {items = {}}
  local flat = call('ZREVRANGEBYSCORE', key('jobs'), a.cursor and '(' .. a.cursor or '+inf', '-inf',
    'WITHSCORES', 'LIMIT', 0, a.status and 2000 or a.limit + 1)
  for i = 1, #flat, 2 do
    local job = job_record(flat[i])
    if not a.status or job.status == a.status then table.insert(page.items, job) end
    local more = call('ZCOUNT', key('jobs'), '-inf', '(' .. flat[i + 1]) > 0
    page.next = more and flat[i + 1] or nil
    if #page.items == a.limit then break end
  end
  return page
end

function operations.cancel_job(a)
  local job = job_record(a.id)
  if job.refused or not is_active(job) then return job end
  call('HSET', key('job', a.id), 'status', 'canceled', 'stage', job.stage, 'fraction', job.fraction,
    'attempts', job.attempts, 'finished_at', now)
  if job.started_at then call('HSET', key('job', a.id), 'started_at', job.started_at) end
  call('ZADD', key('expiries'), now + settings.ttl, a.id)
  count('cancels')
  leave_run(job)
  return job_record(a.id)
end

function operations.delete_job(a)
  return delete_job(a.id)
end
