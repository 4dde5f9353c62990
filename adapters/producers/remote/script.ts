export const piecesPerLook = 64

// A remote job's record lives on the server, and this one script makes every change to it. So each decision is
// atomic and reads a single clock. A client may send a step twice after a reconnect, which changes nothing.
//
// KEYS: the job's record, its output, when a worker was last seen, and then BullMQ's keys.
// ARGV: the step, the job's token, the prefix of the two channels, and the step's own arguments.
export const script = `
local job, output, workers = KEYS[1], KEYS[2], KEYS[3]
local step, token, prefix = ARGV[1], ARGV[2], ARGV[3]
local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
local minute = 60000
local week = 7 * 24 * 60 * minute

local function get(field) return redis.call('HGET', job, field) end
local function set(...) redis.call('HSET', job, ...) end
local function tell(side) redis.call('PUBLISH', prefix .. side, token) end
local function serverRun() return string.match(redis.call('INFO', 'server'), 'run_id:(%w+)') end

local function settle(outcome)
  if get('outcome') then return end
  set('outcome', outcome, 'endedAt', now)
  redis.call('HDEL', job, 'orders')
  tell('hosts')
end
local function finish(status, detail) settle(cjson.encode({ status = status, detail = detail })) end

local function stop(reason)
  if not get('worker') then return finish('killed', reason .. '; no worker had started it') end
  if redis.call('HSETNX', job, 'stop', reason) == 1 then tell('workers') end
end

local function applyLimits()
  local lostMs = get('lostMs')
  local function silent(since) return now - since > tonumber(lostMs) end
  if get('worker') then
    if silent(get('workerSeen')) then
      finish('failed', 'lost: its worker was not heard from for ' .. lostMs .. ' ms')
    end
  elseif get('serverRun') ~= serverRun() then
    -- A restart can lose the latest writes, and a claim may have been among them.
    finish('failed', 'lost: the server restarted while it was queued; it may have run, so it will not be started')
  elseif silent(math.max(get('queuedAt'), redis.call('GET', workers) or 0)) then
    finish('failed', 'no worker was seen for ' .. lostMs .. ' ms; start one with: xstate-jobs worker --redis URL')
  end
  -- A silent host may have reported the job lost, so only one that said goodbye leaves it free to start.
  local needsHost = not get('hold') or (get('hold') ~= 'left' and not get('worker'))
  if needsHost and silent(get('hostSeen')) then stop('its host has gone') end
  local timeoutMs = get('timeoutMs')
  if timeoutMs ~= '' and now - get('queuedAt') >= tonumber(timeoutMs) then
    stop('timed out after ' .. timeoutMs .. ' ms')
  end
end

local steps = {}

function steps.submit(orders, lostMs, timeoutMs)
  if get('queuedAt') then return end
  set('orders', orders, 'lostMs', lostMs, 'timeoutMs', timeoutMs,
    'queuedAt', now, 'hostSeen', now, 'serverRun', serverRun())
end

function steps.look(offset, hold, reason)
  set('hostSeen', now)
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
  set('worker', worker, 'workerSeen', now)
  return get('orders')
end

function steps.report(worker, maxBytes, outcome, ...)
  if get('worker') ~= worker or get('outcome') then return false end
  set('workerSeen', now)
  local pieces = { ... }
  for _, piece in ipairs(pieces) do
    local size = tonumber(string.match(piece, '^%d+'))
    redis.call('ZADD', output, size, piece)
    redis.call('ZREMRANGEBYSCORE', output, '(' .. maxBytes / 4, size - maxBytes * 3 / 4)
  end
  redis.call('ZREMRANGEBYRANK', output, 5000, -15001)
  if outcome ~= '' then settle(outcome) elseif #pieces > 0 then tell('hosts') end
  return get('stop') or ''
end

-- BullMQ would keep its keys for ever.
for index = 4, #KEYS do redis.call('PEXPIRE', KEYS[index], week) end
if step == 'present' then return redis.call('SET', workers, now, 'PX', 10 * minute) end

if step ~= 'submit' then
  if not get('queuedAt') then return false end
  if not get('outcome') then applyLimits() end
end
local answer = steps[step](unpack(ARGV, 4))
local keepMs = math.max(2 * get('lostMs'), get('hold') and week or 10 * minute)
redis.call('PEXPIRE', job, keepMs)
redis.call('PEXPIRE', output, keepMs)
return answer
`

/** How a host holds a job: not stored, stored, stored by an earlier host, or let go of in a shutdown. */
export type Hold = '' | 'stored' | 'resumed' | 'left'

/** What a worker is told to run. `null` removes a variable. */
export interface Orders {
  version: 1
  command: string
  cwd: string | undefined
  env: Record<string, string | null>
  graceMs: number | undefined
  maxLogBytes: number
  lostAfterMs: number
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
