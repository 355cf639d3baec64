local levels, lines = { "INFO", "WARN", "ERROR", "DEBUG" }, {}
for i = 0, 49999 do
  lines[i + 1] = string.format("2027-01-02T10:%d %s host%d GET /api/items/%d took=%dms", i % 60, levels[i % 4 + 1], i % 37, i, i * 7 % 900)
end
local slow, errors = {}, 0
for _ = 1, 14 do
  for _, line in ipairs(lines) do
    local level, host, time = line:match("^%S+ (%S+) (%S+) %S+ %S+ (%S+)")
    if level == "ERROR" and line:find("/items/1", 1, true) then errors = errors + 1 end
    local took = tonumber(time:sub(6, -3)) or 0
    if took > 450 then slow[host] = (slow[host] or 0) + took end
  end
end
print(errors .. " " .. slow.host3)
