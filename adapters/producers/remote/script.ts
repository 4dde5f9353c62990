export const piecesPerPoll = 64

/** The answer to a claim while the job's host is silent. */
export const postponed = 'postponed'

// A remote job's record lives on the server, and this one script makes every change to it. So each decision is
// atomic and reads a single clock. A client may send a step twice after a reconnect, which changes nothing.
//
// KEYS: the job's record, its output, and when a worker was last seen.
// ARGV: the step, the job's token, the prefix of the channels, the sender's own channel, and the step's arguments.
//
// A stored job's record outlasts an upgrade, so its fields keep their names and meanings:
//   orders                      what to run, until the job ends
//   lostMs, pauseMs, timeoutMs  the job's limits
//   queuedAt, serverRun         when it was made, and in which run of the server
//   hold                        whether a store has the job (see Hold)
//   worker                      the id of the one claim that succeeded
//   hostSeen, workerSeen        when each side last sent a step
//   hostChannel, workerChannel  where each side listens for news
//   steppedAt, wokeAt           the latest step, and the first one after a silence of both sides
//   stop                        why the worker should stop the command
//   outcome, endedAt            how and when the job ended
// A record that 0.1.0 stored has no pauseMs and no channels.
export const script = `
local job, output, workers = KEYS[1], KEYS[2], KEYS[3]
local step, token, prefix, sender = ARGV[1], ARGV[2], ARGV[3], ARGV[4]
local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
local minute = 60000
local week = 7 * 24 * 60 * minute

local function get(field) return redis.call('HGET', job, field) end
local function set(...) redis.call('HSET', job, ...) end
local function isSilent(since) return now - since > tonumber(get('lostMs')) end
local function isConnected(channel) return channel and redis.call('PUBSUB', 'NUMSUB', prefix .. channel)[2] > 0 end
local function serverRun() return string.match(redis.call('INFO', 'server'), 'run_id:(%w+)') end

-- A paused side is skipped, because its messages would pile up until the server closed its connection.
local function notify(side)
  local channel = get(side .. 'Channel')
  if channel and not isSilent(get(side .. 'Seen')) then redis.call('PUBLISH', prefix .. channel, token) end
end

local function settle(outcome)
  if get('outcome') then return end
  set('outcome', outcome, 'endedAt', now)
  redis.call('HDEL', job, 'orders')
  notify('host')
end
local function finish(status, detail) settle(cjson.encode({ status = status, detail = detail })) end

local function stop(reason)
  if not get('worker') then return finish('killed', reason .. '; no worker had started it') end
  if redis.call('HSETNX', job, 'stop', reason) == 1 then notify('worker') end
end

-- A silent host may have reported the job lost. So a stored job starts without its host only after a clean shutdown.
local function needsHost() return not get('hold') or (get('hold') ~= 'left' and not get('worker')) end

-- The limit that a side has passed, if any. One that is silent with its connection open is paused, and gets longer.
local function exceededLimit(seen, channel)
  if not isSilent(seen) then return false end
  if not isConnected(channel) then return get('lostMs') end
  local pauseMs = get('pauseMs') or get('lostMs')
  return now - math.max(seen, get('wokeAt') or 0) > tonumber(pauseMs) and pauseMs
end

local function applyLimits()
  -- If neither side has been heard from, it may be this server that slept.
  if isSilent(get('steppedAt') or now) then set('wokeAt', now) end
  set('steppedAt', now)
  if get('worker') then
    local ms = exceededLimit(get('workerSeen'), get('workerChannel'))
    local fate = ms and isConnected(get('workerChannel')) and '; work may be orphaned' or ''
    if ms then finish('failed', 'lost: its worker was not heard from for ' .. ms .. ' ms' .. fate) end
  elseif get('serverRun') ~= serverRun() then
    -- A restart can lose the latest writes, and a claim may have been among them.
    finish('failed', 'lost: the server restarted while it was queued, or failed over; it may have run, so it will not be started')
  else
    local ms = exceededLimit(math.max(get('queuedAt'), redis.call('GET', workers) or 0), 'workers')
    if ms then finish('failed', 'no worker was seen for ' .. ms .. ' ms; start one with: xstate-jobs worker --redis URL') end
  end
  if needsHost() and exceededLimit(get('hostSeen'), get('hostChannel')) then stop('its host has gone') end
  local timeoutMs = get('timeoutMs')
  if timeoutMs ~= '' and now - get('queuedAt') >= tonumber(timeoutMs) then
    stop('timed out after ' .. timeoutMs .. ' ms')
  end
end

local function splitPiece(piece)
  local size, start = string.match(piece, '^(%d+):()')
  return tonumber(size), string.sub(piece, start)
end

-- A piece costs the server some 100 bytes. So once there are many, a new piece is joined to a small one before it.
local function addPiece(piece, maxBytes)
  local size, bytes = splitPiece(piece)
  local last = redis.call('ZRANGE', output, -1, -1)[1]
  local lastSize, lastBytes = splitPiece(last or '0:')
  if size <= lastSize then return end
  if lastSize == size - #bytes and #lastBytes < 4096 and redis.call('ZCARD', output) > 1000 then
    redis.call('ZREM', output, last)
    piece = string.format('%d:', size) .. lastBytes .. bytes
  end
  redis.call('ZADD', output, size, piece)
  redis.call('ZREMRANGEBYSCORE', output, '(' .. maxBytes / 4, size - maxBytes * 3 / 4)
end

local steps = {}

function steps.create(orders, lostMs, pauseMs, timeoutMs)
  if get('queuedAt') then return end
  set('orders', orders, 'lostMs', lostMs, 'pauseMs', pauseMs, 'timeoutMs', timeoutMs,
    'queuedAt', now, 'hostSeen', now, 'hostChannel', sender, 'serverRun', serverRun())
end

function steps.poll(offset, hold, stopReason)
  if hold == 'resumed' and not get('hold') and not get('worker') then
    -- Its host died between making this record and making the queue's entry, or just after.
    finish('failed', 'lost in a restart; no worker had started it')
  end
  if hold ~= '' then set('hold', hold) end
  if stopReason ~= '' then stop(stopReason) end
  local pieces = redis.call('ZRANGEBYSCORE', output, '(' .. offset, '+inf', 'LIMIT', 0, ${piecesPerPoll})
  if #pieces == ${piecesPerPoll} or not get('outcome') then return { pieces } end
  return { pieces, get('outcome'), now - get('endedAt'), get('worker') and 1 or 0 }
end

function steps.claim(claimId)
  -- A running host of 0.1.0 has no channel of its own, and listens on a shared one.
  if needsHost() and not get('hostChannel') and isConnected('hosts') then
    finish('failed', 'could not start: it comes from an older xstate-jobs; upgrade the host')
  end
  if get('outcome') or (get('worker') or claimId) ~= claimId then return false end
  if not get('worker') and needsHost() and isSilent(get('hostSeen')) then return '${postponed}' end
  set('worker', claimId, 'workerSeen', now, 'workerChannel', sender)
  return get('orders')
end

function steps.report(claimId, maxBytes, outcome, ...)
  if get('worker') ~= claimId or get('outcome') then return false end
  local pieces = { ... }
  for _, piece in ipairs(pieces) do addPiece(piece, maxBytes) end
  if outcome ~= '' then settle(outcome) elseif #pieces > 0 then notify('host') end
  return get('stop') or ''
end

-- A server that is out of memory refuses a script only if its first write could take more. This write cannot, so
-- such a server refuses new jobs and lets the others finish.
if step ~= 'create' then redis.call('PEXPIRE', workers, 10 * minute) end
if step == 'announce' then return redis.call('SET', workers, now, 'PX', 10 * minute) end

if step ~= 'create' then
  if not get('queuedAt') then return false end
  -- The sender counts as present, however long it was away.
  if step == 'poll' then set('hostSeen', now, 'hostChannel', sender) end
  if ARGV[5] == get('worker') then set('workerSeen', now) end
  if not get('outcome') then applyLimits() end
end
local answer = steps[step](unpack(ARGV, 5))
local isAwaited = get('hold') or isConnected(get('hostChannel'))
local keepMs = math.max(2 * get('lostMs'), isAwaited and week or 10 * minute)
redis.call('PEXPIRE', job, keepMs)
redis.call('PEXPIRE', output, keepMs)
return answer
`
