-- A blob is immutable. It begins as a draft, which expires, and then lives while anything holds it.

local function free(blob)
  local bytes = tonumber(call('HGET', key('blob', blob), 'bytes')) or 0
  count('bytes', -bytes)
  count('freed', bytes)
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

-- The result of an accepted job is not held to the budget, only to what Redis can take.
function operations.open_blob(a)
  if call('EXISTS', key('blob', a.blob)) == 1 then return true end
  local refusal = not a.result and refusal_of_new(a.bytes)
  if refusal then return refusal end
  local room = redis_room(0.95)
  if a.bytes > room then
    return {refused = 'store_full', needed = a.bytes, room = math.max(room, 0)}
  end
  call('HSET', key('blob', a.blob), 'bytes', a.bytes)
  call('ZADD', key('drafts'), now + settings.draft_ttl, a.blob)
  count('bytes', a.bytes)
  return true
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
  if call('HLEN', name) ~= a.chunks + 1 or call('HEXISTS', name, 'bytes') == 0 then
    free(a.blob)
    return {refused = 'write_interrupted'}
  end
  call('HSET', name, 'manifest', a.manifest)
  return true
end

function operations.discard_blobs(a)
  discard(a.blobs)
  return true
end
