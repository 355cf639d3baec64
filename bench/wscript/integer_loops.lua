local longest = 0
for start = 1, 250000 do
  local n, steps = start, 0
  while n ~= 1 do
    if n % 2 == 0 then n = n // 2 else n = 3 * n + 1 end
    steps = steps + 1
  end
  if steps > longest then longest = steps end
end
local sum = 0
for i = 1, 3000 do
  for j = 1, 3000 do sum = (sum + i * j) % 1000003 end
end
print(longest .. " " .. sum)
