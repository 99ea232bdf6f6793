-- A blob is immutable. It begins as a draft, which expires, and then lives while anything holds it.

-- The file outlives its blob until Redis has flushed that, or a power cut could revive half a blob.
local function trash(blob)
  call('ZADD', key('trash'), 'NX', now + settings.grace, blob)
end

local function free(blob)
  local sizes = call('HMGET', key('blob', blob), 'bytes', 'filed')
  local bytes, filed = tonumber(sizes[1]) or 0, tonumber(sizes[2]) or 0
  count('bytes', -bytes)
  count('filed', -filed)
  count('freed', bytes - filed)
  if filed > 0 then trash(blob) end
  call('UNLINK', key('blob', blob))
  call('ZREM', key('drafts'), blob)
end

-- The manifest is written last, so a blob that has one is whole.
local function all_whole(blobs)
  for _, blob in ipairs(blobs) do
    if call('HEXISTS', key('blob', blob), 'manifest') == 0 then return false end
  end
  return true
end

local function hold(blobs, holder)
  for _, blob in ipairs(blobs) do
    call('SADD', key('holders', blob), holder)
    call('ZREM', key('drafts'), blob)
  end
end

local function release(blobs, holder)
  for _, blob in ipairs(blobs) do
    call('SREM', key('holders', blob), holder)
    if call('EXISTS', key('holders', blob)) == 0 then free(blob) end
  end
end

local function discard(blobs)
  for _, blob in ipairs(blobs) do
    if call('EXISTS', key('holders', blob)) == 0 then free(blob) end
  end
end

-- Answers whether its `large` bytes go to the shelf. A result comes with its run's ticket.
function operations.open_blob(a)
  local name = key('blob', a.blob)
  if call('EXISTS', name) == 1 then return call('HGET', name, 'filed') ~= '0' end
  local filed, refusal = has_shelf() and a.large or 0
  if a.ticket then
    local own = call('HGET', key('run', string.match(a.ticket, '^(.+)-')), 'reserved')
    refusal = refusal_of_result(a.bytes, filed, tonumber(own) or 0)
  else
    refusal = refusal_of_new(a.bytes, filed)
  end
  if refusal then return refusal end
  call('HSET', name, 'bytes', a.bytes, 'filed', filed)
  call('ZADD', key('drafts'), now + settings.draft_ttl, a.blob)
  count('bytes', a.bytes)
  count('filed', filed)
  return filed > 0
end

function operations.renew_drafts(a)
  for _, blob in ipairs(a.blobs) do
    if call('EXISTS', key('blob', blob)) == 1 and call('EXISTS', key('holders', blob)) == 0 then
      call('ZADD', key('drafts'), now + settings.draft_ttl, blob)
    end
  end
  return true
end

function operations.seal_blob(a)
  local name = key('blob', a.blob)
  if all_whole({a.blob}) then return true end
  if call('HLEN', name) ~= a.chunks + 2 or call('HEXISTS', name, 'bytes') == 0 then
    free(a.blob)
    if a.filed then trash(a.blob) end
    return {refused = 'write_interrupted'}
  end
  call('HSET', name, 'manifest', a.manifest)
  return true
end

function operations.discard_blobs(a)
  discard(a.blobs)
  return true
end
