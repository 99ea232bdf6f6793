-- A dataset is a name for a blob. It expires when nothing has used it for a while.

local function dataset_record(id)
  local dataset = fields(key('dataset', id))
  if not dataset then return {refused = 'dataset_not_found', id = id} end
  dataset.id, dataset.expires_at = id, tonumber(call('ZSCORE', key('datasets'), id))
  return dataset
end

local function delete_dataset(id)
  local blob = call('HGET', key('dataset', id), 'blob')
  if not blob then return {refused = 'dataset_not_found', id = id} end
  call('DEL', key('dataset', id))
  call('ZREM', key('datasets'), id)
  release({blob}, id)
  return true
end

function operations.get_dataset(a)
  return dataset_record(a.id)
end

function operations.use_dataset(a)
  if call('EXISTS', key('dataset', a.id)) == 1 then
    call('ZADD', key('datasets'), now + settings.ttl, a.id)
    if a.filename then call('HSET', key('dataset', a.id), 'filename', a.filename) end
  end
  return dataset_record(a.id)
end

function operations.add_dataset(a)
  if call('EXISTS', key('dataset', a.id)) == 0 then
    if not all_whole({a.blob}) then return {refused = 'write_interrupted'} end
    call('HSET', key('dataset', a.id), 'blob', a.blob, 'info', a.info)
    hold({a.blob}, a.id)
  end
  discard({a.blob})
  return operations.use_dataset(a)
end

function operations.delete_dataset(a)
  return delete_dataset(a.id)
end
