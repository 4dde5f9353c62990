import type { Placed } from '../../sandbox/options.js'

export const piecesPerLook = 64

/** A claim's answer while the job's host is silent. */
export const notYet = 'not yet'

/** An entry is only an offer, which is made again if a worker could not claim the job. A claim succeeds once. */
const entryOptions = JSON.stringify({ attempts: 1000, backoff: { type: 'fixed', delay: 1000 } })

// A remote job's record lives on the server, and this one script makes every change to it. So each decision is
// atomic and reads a single clock. A client may send a step twice after a reconnect, which changes nothing.
//
// KEYS: the job's record, its output, when a worker was last seen, and then BullMQ's keys.
// ARGV: the step, the job's token, the prefix of the channels, the sender's own channel, and the step's own arguments.
export const script = `
local job, output, workers = KEYS[1], KEYS[2], KEYS[3]
local entry, waiting, marker = KEYS[4], KEYS[5], KEYS[6]
local step, token, prefix, sender = ARGV[1], ARGV[2], ARGV[3], ARGV[4]
local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
local minute = 60000
local week = 7 * 24 * 60 * minute

local function get(field) return redis.call('HGET', job, field) end
local function set(...) redis.call('HSET', job, ...) end
local function silent(since) return now - since > tonumber(get('lostMs')) end
local function connected(channel) return channel and redis.call('PUBSUB', 'NUMSUB', prefix .. channel)[2] > 0 end
-- Messages would pile up for a side that is paused, until the server closed its connection.
local function tell(side)
  if not silent(get(side .. 'Seen')) then redis.call('PUBLISH', prefix .. (get(side .. 'Channel') or side .. 's'), token) end
end
local function serverRun() return string.match(redis.call('INFO', 'server'), 'run_id:(%w+)') end

local function settle(outcome)
  if get('outcome') then return end
  set('outcome', outcome, 'endedAt', now)
  redis.call('HDEL', job, 'orders')
  tell('host')
end
local function finish(status, detail) settle(cjson.encode({ status = status, detail = detail })) end

local function stop(reason)
  if not get('worker') then return finish('killed', reason .. '; no worker had started it') end
  if redis.call('HSETNX', job, 'stop', reason) == 1 then tell('worker') end
end

-- A silent host may have reported the job lost, so only one that said goodbye leaves it free to start.
local function needsHost() return not get('hold') or (get('hold') ~= 'left' and not get('worker')) end

-- The bound that a side has passed, if any. One that is silent with its connection open is paused, and gets longer.
local function goneFor(seen, channel)
  if not silent(seen) then return false end
  if not (get('pauseMs') and connected(channel)) then return get('lostMs') end
  return now - math.max(seen, get('wokeAt') or 0) > tonumber(get('pauseMs')) and get('pauseMs')
end

local function applyLimits()
  -- If nobody has been heard from, it may be this server that slept.
  if silent(get('steppedAt') or now) then set('wokeAt', now) end
  set('steppedAt', now)
  if get('worker') then
    local ms = goneFor(get('workerSeen'), get('workerChannel'))
    local fate = ms and connected(get('workerChannel')) and '; work may be orphaned' or ''
    if ms then finish('failed', 'lost: its worker was not heard from for ' .. ms .. ' ms' .. fate) end
  elseif get('serverRun') ~= serverRun() then
    -- A restart can lose the latest writes, and a claim may have been among them.
    finish('failed', 'lost: the server restarted while it was queued, or failed over; it may have run, so it will not be started')
  else
    local ms = goneFor(math.max(get('queuedAt'), redis.call('GET', workers) or 0), 'workers')
    if ms then finish('failed', 'no worker was seen for ' .. ms .. ' ms; start one with: xstate-jobs worker --redis URL') end
  end
  if needsHost() and goneFor(get('hostSeen'), get('hostChannel')) then stop('its host has gone') end
  local timeoutMs = get('timeoutMs')
  if timeoutMs ~= '' and now - get('queuedAt') >= tonumber(timeoutMs) then
    stop('timed out after ' .. timeoutMs .. ' ms')
  end
end

-- BullMQ would keep its keys for ever.
local function expireQueue()
  for index = 4, #KEYS do redis.call('PEXPIRE', KEYS[index], week) end
end

local steps = {}

function steps.submit(orders, lostMs, pauseMs, timeoutMs)
  if get('queuedAt') then return end
  set('orders', orders, 'lostMs', lostMs, 'pauseMs', pauseMs, 'timeoutMs', timeoutMs,
    'queuedAt', now, 'hostSeen', now, 'hostChannel', sender, 'serverRun', serverRun())
end

-- What BullMQ's add() writes. That cannot set an expiry, and its caller may die before a second command does.
function steps.offer()
  if get('outcome') or redis.call('HSETNX', job, 'offered', 1) == 0 then return end
  redis.call('HSET', entry, 'name', 'shell', 'data', '{}', 'opts', '${entryOptions}', 'timestamp', now)
  redis.call('LPUSH', waiting, token)
  redis.call('ZADD', marker, 0, '0')
  expireQueue()
end

function steps.look(offset, hold, reason)
  if hold == 'resumed' and not get('hold') and not get('worker') then
    -- Its host died between making this record and making the queue's entry, or just after.
    finish('failed', 'lost in a restart; no worker had started it')
  end
  if hold ~= '' then set('hold', hold) end
  if reason ~= '' then stop(reason) end
  local pieces = redis.call('ZRANGEBYSCORE', output, '(' .. offset, '+inf', 'LIMIT', 0, ${piecesPerLook})
  if #pieces == ${piecesPerLook} or not get('outcome') then return { pieces } end
  return { pieces, get('outcome'), now - get('endedAt'), get('worker') and 1 or 0 }
end

function steps.claim(worker)
  if get('outcome') or (get('worker') or worker) ~= worker then return false end
  if not get('worker') and needsHost() and silent(get('hostSeen')) then return '${notYet}' end
  set('worker', worker, 'workerSeen', now, 'workerChannel', sender)
  return get('orders')
end

local function split(piece)
  local size, start = string.match(piece, '^(%d+):()')
  return tonumber(size), string.sub(piece, start)
end

-- A piece costs the server some 100 bytes, so once there are many, a small one takes in the next.
local function addPiece(piece, maxBytes)
  local size, bytes = split(piece)
  local last = redis.call('ZRANGE', output, -1, -1)[1]
  local lastSize, lastBytes = split(last or '0:')
  if size <= lastSize then return end
  if lastSize == size - #bytes and #lastBytes < 4096 and redis.call('ZCARD', output) > 1000 then
    redis.call('ZREM', output, last)
    piece = string.format('%d:', size) .. lastBytes .. bytes
  end
  redis.call('ZADD', output, size, piece)
  redis.call('ZREMRANGEBYSCORE', output, '(' .. maxBytes / 4, size - maxBytes * 3 / 4)
end

function steps.report(worker, maxBytes, outcome, ...)
  if get('worker') ~= worker or get('outcome') then return false end
  local pieces = { ... }
  for _, piece in ipairs(pieces) do addPiece(piece, maxBytes) end
  if outcome ~= '' then settle(outcome) elseif #pieces > 0 then tell('host') end
  return get('stop') or ''
end

-- A full server refuses a script at its first write, unless that adds nothing. So it refuses only new jobs.
if step ~= 'submit' then expireQueue() end
if step == 'present' then return redis.call('SET', workers, now, 'PX', 10 * minute) end

if step ~= 'submit' then
  if not get('queuedAt') then return false end
  -- The sender is here, however long it was away.
  if step == 'look' or step == 'offer' then set('hostSeen', now, 'hostChannel', sender) end
  if ARGV[5] == get('worker') then set('workerSeen', now) end
  if not get('outcome') then applyLimits() end
end
local answer = steps[step](unpack(ARGV, 5))
local isAwaited = get('hold') or connected(get('hostChannel'))
local keepMs = math.max(2 * get('lostMs'), isAwaited and week or 10 * minute)
redis.call('PEXPIRE', job, keepMs)
redis.call('PEXPIRE', output, keepMs)
return answer
`

/** How a host holds a job: not stored, stored, stored by an earlier host, or let go of in a shutdown. */
export type Hold = '' | 'stored' | 'resumed' | 'left'

/** What a worker is told to run. `null` removes a variable. */
export interface Orders {
  /** 2 only with a sandbox, so that a worker which knows of none refuses the job. */
  version: 1 | 2
  sandbox?: Placed | undefined
  command: string
  cwd: string | undefined
  env: Record<string, string | null>
  graceMs: number | undefined
  maxLogBytes: number
  lostAfterMs: number
  maxPauseMs?: number
}

/** A piece of output begins with the offset of its end, which also makes it unique. */
export function packPiece(offset: number, bytes: Uint8Array): Buffer {
  return Buffer.concat([Buffer.from(`${offset + bytes.length}:`), bytes])
}

export function unpackPiece(piece: Buffer): [offset: number, bytes: Uint8Array] {
  const colon = piece.indexOf(':')
  const bytes = piece.subarray(colon + 1)
  return [Number(piece.toString('ascii', 0, colon)) - bytes.length, bytes]
}
