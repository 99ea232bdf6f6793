-- A model is known by its job's id, or by a name under which it is kept without expiry.

local function model_record(name)
  local model = fields(key('model', name))
  if not model then
    local job = job_record(name)
    if job.refused then return {refused = 'model_not_found', id = name} end
    if job.kind == 'transform' then return {refused = 'no_model', id = name} end
    if job.status ~= 'succeeded' then return {refused = 'no_result', id = name, status = job.status} end
    model = {blob = job.model, job = name, created_at = job.finished_at, expires_at = job.expires_at,
      summary = call('HGET', key('run', job.run), 'summary')}
  end
  model.name, model.bytes = name, call('HGET', key('blob', model.blob), 'bytes')
  return model
end

-- HTTP's If-Match and If-None-Match, on the blob that a name stands for now, if any.
local function fails_condition(a, blob)
  local function listed(tags)
    for _, tag in ipairs(tags) do
      if blob and (tag == '*' or tag == blob) then return true end
    end
  end
  if (a.match and not listed(a.match)) or (a.none_match and listed(a.none_match)) then
    return {refused = 'precondition_failed', id = a.name}
  end
end

function operations.find_model(a)
  return model_record(a.name)
end

function operations.put_model(a)
  if not all_whole({a.blob}) then return {refused = 'write_interrupted'} end
  local name = key('model', a.name)
  local replaced = call('HGET', name, 'blob')
  -- A call that is sent again has already met its condition.
  local repeated = replaced == a.blob and call('HGET', name, 'change') == a.change
  local refusal = not repeated and (fails_condition(a, replaced)
    or short_of('disk_full', #a.summary, disk_room(a.redis_disk, 0.25)))
  if refusal then
    discard({a.blob})
    return refusal
  end
  hold({a.blob}, name)
  if replaced and replaced ~= a.blob then release({replaced}, name) end
  call('DEL', name)
  call('HSET', name, 'blob', a.blob, 'summary', a.summary, 'created_at', now, 'change', a.change)
  if a.job then call('HSET', name, 'job', a.job) end
  call('SADD', key('models'), a.name)
  return model_record(a.name)
end

function operations.keep_model(a)
  if call('EXISTS', key('job', a.job)) == 0 then return {refused = 'job_not_found', id = a.job} end
  local model = model_record(a.job)
  if model.refused then return model end
  a.blob, a.summary = model.blob, model.summary
  return operations.put_model(a)
end

function operations.list_models()
  local models = {}
  for _, name in ipairs(call('SMEMBERS', key('models'))) do models[name] = model_record(name) end
  return models
end

function operations.delete_model(a)
  local name = key('model', a.name)
  local blob = call('HGET', name, 'blob')
  if not blob then return {refused = 'model_not_found', id = a.name} end
  local refusal = fails_condition(a, blob)
  if refusal then return refusal end
  call('DEL', name)
  call('SREM', key('models'), a.name)
  release({blob}, name)
  return true
end
