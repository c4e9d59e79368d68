-- wrk script. Arguments: a file of request heads, and the size of the body that follows each.
local requests, turn = {}, 0

function init(args)
  local body = string.rep("u", tonumber(args[2]))
  for head in assert(io.open(args[1], "rb")):read("*a"):gmatch(".-\r\n\r\n") do
    requests[#requests + 1] = head .. body
  end
end

function request()
  turn = turn % #requests + 1
  return requests[turn]
end

function done(summary, latency)
  local errors = summary.errors
  io.write(string.format('{"requests":%d,"refused":%d,"failed":%d,"perSecond":%f,"p99":%f}\n',
    summary.requests, errors.status, errors.connect + errors.read + errors.write + errors.timeout,
    summary.requests / summary.duration * 1e6, latency:percentile(99) / 1000))
end
