local seen, seed, found = {}, 1, 0
for _ = 1, 10000000 do
  seed = (seed * 1103515245 + 12345) % 2147483648
  local key = seed % 400009 * 31
  seen[key] = (seen[key] or 0) + 1
end
for key = 0, 4999999 do
  if seen[key] then found = found + seen[key] end
end
print(found)
