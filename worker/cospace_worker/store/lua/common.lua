-- These files are joined into one script, so every operation is one atomic step in Redis.
-- A client that saw no reply sends an operation again, so each must be safe to repeat.

local call = redis.call
local operations = {}
local settings, arguments = cjson.decode(ARGV[1]), cjson.decode(ARGV[3])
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

-- Redis does not undo a script that fails halfway, and those who wait also look for themselves.
local function announce(topic)
  redis.pcall('PUBLISH', key('changes'), topic)
end

local function count(name, amount)
  -- Older versions of Redis would pass minus zero on as -0, which is no integer.
  call('HINCRBY', key('counts'), name, string.format('%d', amount or 1))
end

local function counted(name)
  return tonumber(call('HGET', key('counts'), name)) or 0
end
