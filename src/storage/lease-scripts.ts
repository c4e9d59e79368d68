/**
 * Each script gets four keys of one hash slot: a hash and a sorted set for the lane, and the same for its group.
 * The hash has `last` (the latest start) and, for each replica that waits, `since until`.
 * The sorted set has the leases, scored by their start. Times are milliseconds on the server's clock.
 */
const COMMON = `
local time = redis.call('TIME')
local now = time[1] * 1000 + time[2] / 1000

local function keep(key, duration)
  duration = math.ceil(duration)
  if redis.call('PTTL', key) < duration then redis.call('PEXPIRE', key, duration) end
end

local function start(at, memory)
  for _, key in ipairs({ KEYS[1], KEYS[3] }) do
    if at + memory > now and at > (tonumber(redis.call('HGET', key, 'last')) or 0) then
      redis.call('HSET', key, 'last', at)
      keep(key, at + memory - now)
    end
  end
end

local function hold(lease, at, maxHold)
  for _, key in ipairs({ KEYS[2], KEYS[4] }) do
    redis.call('ZADD', key, at, lease)
    keep(key, maxHold)
  end
end
`;

/** Returns nothing for a grant, or else scope, atLeast and askAgain. A concurrency of 0 is no limit. */
const take = `${COMMON}
local replica, lease = ARGV[1], ARGV[2]
local maxHold, memory, timeLeft = tonumber(ARGV[3]), tonumber(ARGV[4]), tonumber(ARGV[5])
-- How late a replica may come back and still have its place; and the bounds on asking about another's slot.
local GRACE, SOONEST, LATEST = 250, 10, 200

local function inspect(state, leases, concurrency, interval)
  local budget = { state = state, atLeast = 0, askAgain = 0, since = now }
  local first = math.huge
  local fields = redis.call('HGETALL', state)
  for i = 1, #fields, 2 do
    local name, value = fields[i], fields[i + 1]
    if name == 'last' then
      budget.atLeast = math.max(0, math.min(interval, value + interval - now))
    else
      local since, ends = string.match(value, '(%S+) (%S+)')
      if tonumber(ends) <= now then redis.call('HDEL', state, name)
      elseif name == replica then budget.since = tonumber(since)
      else first = math.min(first, tonumber(since)) end
    end
  end
  redis.call('ZREMRANGEBYSCORE', leases, '-inf', now - maxHold)
  if concurrency > 0 and redis.call('ZCARD', leases) >= concurrency then
    local function age(rank) return now - redis.call('ZRANGE', leases, rank, rank, 'WITHSCORES')[2] end
    budget.askAgain = math.max(SOONEST, math.min(LATEST, age(-1) / 4, maxHold - age(0)))
  elseif first < budget.since and (concurrency > 0 or interval > 0) then
    budget.askAgain = SOONEST
  end
  if budget.atLeast > 0 then budget.askAgain = budget.atLeast end
  return budget
end

local lane = inspect(KEYS[1], KEYS[2], tonumber(ARGV[6]), tonumber(ARGV[7]))
local group = inspect(KEYS[3], KEYS[4], tonumber(ARGV[8]), tonumber(ARGV[9]))
local blocker = (lane.askAgain > 0 and lane) or (group.askAgain > 0 and group)
local atLeast = math.max(lane.atLeast, group.atLeast)

for _, budget in ipairs({ lane, group }) do
  if blocker and (budget == lane or blocker == group) and atLeast < timeLeft then
    local stay = math.min(blocker.askAgain + GRACE, timeLeft)
    redis.call('HSET', budget.state, replica, string.format('%.3f %.3f', budget.since, now + stay))
    keep(budget.state, stay)
  else
    redis.call('HDEL', budget.state, replica)
  end
end
if blocker then return { blocker == lane and 'lane' or 'group', math.floor(atLeast), math.ceil(blocker.askAgain) } end

start(now, memory)
hold(lease, now, maxHold)
`;

const release = `
redis.call('ZREM', KEYS[2], ARGV[1])
redis.call('ZREM', KEYS[4], ARGV[1])
`;

/** Takes maxHold, memory, the age of the latest start, and then each lease with its age. */
const restore = `${COMMON}
start(now - ARGV[3], tonumber(ARGV[2]))
for i = 4, #ARGV, 2 do hold(ARGV[i], now - ARGV[i + 1], tonumber(ARGV[1])) end
`;

export const SCRIPTS = {
  takeLease: { lua: take, numberOfKeys: 4 },
  releaseLease: { lua: release, numberOfKeys: 4 },
  restoreLeases: { lua: restore, numberOfKeys: 4 },
};
