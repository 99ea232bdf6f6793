-- A transform is a run without a ticket. Each of its shards is a run that has one, and so has its
-- own lease and attempts. One shard waits at a time, and claiming it queues the next: a transform
-- spreads over every free worker at once, and other jobs never wait behind more than one shard.

local function parent_of(shard)
  return fields(key('run', shard.parent))
end

local function queue_next_shard(run)
  if tonumber(run.issued) >= tonumber(run.shards) then return end
  local shard = {id = run.id .. '_' .. run.issued, parent = run.id, lane = 'long'}
  call('HSET', key('run', shard.id), 'id', shard.id, 'kind', 'shard', 'parent', run.id,
    'shard', run.issued, 'spec', run.spec, 'attempts', 0, 'reserved', 0, 'borrowed', '[]')
  call('SADD', key('run', run.id, 'shards'), shard.id)
  call('HINCRBY', key('run', run.id), 'issued', 1)
  queue_run(shard)
end

local function remove_shard(shard)
  deactivate(shard)
  call('SREM', key('run', shard.parent, 'shards'), shard.id)
  call('DEL', key('run', shard.id))
end

local function succeed(run)
  local seconds = (now - run.started_at) / 1000
  local result = cjson.decode(run.result)
  result.shards, result.rows = tonumber(run.shards), tonumber(run.rows)
  local report = cjson.encode(result)
  call('SET', key('run', run.id, 'report'), report)
  count('bytes', #report)
  call('HSET', key('run', run.id), 'stage', 'done', 'fraction', 1, 'usage', cjson.encode({
    cpu_seconds = tonumber(run.cpu), peak_bytes = tonumber(run.peak), wall_seconds = seconds,
    stages = {shards = seconds}}))
  finish(run, 'succeeded')
end

function shards.refusal(new)
  for _, other in ipairs(call('HVALS', key('outputs'))) do
    local shared = math.min(#other, #new.output) + 1
    if string.sub(other .. '/', 1, shared) == string.sub(new.output .. '/', 1, shared) then
      return {refused = 'output_in_use'}
    end
  end
end

function shards.begin(new)
  local name = key('run', new.id)
  call('HSET', name, 'status', 'queued', 'stage', 'queued', 'fraction', 0, 'shards', new.shards,
    'result', new.result, 'issued', 0, 'done', 0, 'rows', 0, 'cpu', 0, 'peak', 0)
  call('HSET', key('outputs'), new.id, new.output)
  if new.shards > 0 then return queue_next_shard(fields(name)) end
  call('HSET', name, 'started_at', now)
  succeed(fields(name))
end

function shards.claimed(shard)
  local run = parent_of(shard)
  call('HSET', key('run', run.id), 'status', 'running', 'stage', 'shards',
    'started_at', run.started_at or now, 'attempts', math.max(run.attempts, shard.attempts + 1))
  if call('HSETNX', key('run', shard.id), 'followed', 1) == 1 then queue_next_shard(run) end
  announce(run.id .. ':progress')
end

-- Shards in flight count in part, and the figure never goes back after a crash.
function shards.progressed(shard)
  local run = parent_of(shard)
  local done = tonumber(run.done)
  for _, id in ipairs(call('SMEMBERS', key('run', run.id, 'shards'))) do
    done = done + call('HGET', key('run', id), 'fraction')
  end
  local fraction = math.max(run.fraction, math.min(done / run.shards, 0.9999))
  call('HSET', key('run', run.id), 'fraction', string.format('%.4f', fraction))
  announce(run.id .. ':progress')
end

-- A task that is killed leaves its draft in the output.
function shards.abandon(shard)
  if shard.status ~= 'running' then return end
  local entry = ticket_of(shard).id .. ' ' .. call('HGET', key('outputs'), shard.parent)
  call('ZADD', key('litter'), now + settings.grace / 3, entry)
end

function shards.stop(run)
  for _, id in ipairs(call('SMEMBERS', key('run', run.id, 'shards'))) do
    local shard = fields(key('run', id))
    shards.abandon(shard)
    table.insert(voided, ticket_of(shard))
    remove_shard(shard)
  end
  call('HDEL', key('outputs'), run.id)
end

function shards.fail(shard, code, detail)
  shards.abandon(shard)
  remove_shard(shard)
  fail(parent_of(shard), code, (shard.stage == 'load' and '' or shard.stage .. ': ') .. detail)
end

function operations.begin_commit(a)
  local shard = running_under(a.ticket)
  if not shard then return false end
  return call('HSETNX', key('run', shard.id), 'committing', 1) == 1 and 'first' or 'again'
end

function operations.finish_shard(a)
  local shard = running_under(a.ticket)
  if not shard then return false end
  remove_shard(shard)
  local run = parent_of(shard)
  call('HSET', key('run', run.id), 'done', run.done + 1, 'cpu', run.cpu + a.cpu,
    'rows', string.format('%d', run.rows + a.rows), 'peak', math.max(run.peak, a.peak))
  shards.progressed(shard)
  if run.done + 1 == tonumber(run.shards) then succeed(parent_of(shard)) end
  return true
end

function operations.due_litter()
  return due('litter')
end

function operations.forget_litter(a)
  return call('ZREM', key('litter'), a.entry)
end
