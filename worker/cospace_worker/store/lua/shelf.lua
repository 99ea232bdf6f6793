-- Where the files of large arrays are, and which of them are to be removed.

function operations.get_shelf()
  local shelf = fields(key('shelf')) or {}
  shelf.bytes = counted('filed')
  return shelf
end

-- Without an id, large arrays stay in Redis from now on.
function operations.set_shelf(a)
  local id = call('HGET', key('shelf'), 'id') or nil
  if id ~= a.id and (id ~= a.was or counted('filed') > 0) then return false end
  call('DEL', key('shelf'))
  if a.id then call('HSET', key('shelf'), 'id', a.id, 'url', a.url) end
  return true
end

function operations.due_trash()
  return due('trash')
end

function operations.forget_trash(a)
  return call('ZREM', key('trash'), a.blob)
end

-- A blob is opened before its file is written, so a file without one is an orphan.
function operations.trash_orphans(a)
  for _, blob in ipairs(a.blobs) do
    if call('EXISTS', key('blob', blob)) == 0 then trash(blob) end
  end
  return true
end
