local function generator(seed)
  return function()
    seed = (seed * 1103515245 + 12345) % 2147483648
    return seed
  end
end

local function map(items, f)
  local out = {}
  for i = 1, #items do out[i] = f(items[i]) end
  return out
end

local function filter(items, test)
  local out, n = {}, 0
  for i = 1, #items do
    if test(items[i]) then n = n + 1; out[n] = items[i] end
  end
  return out
end

local function fold(items, sum, f)
  for i = 1, #items do sum = f(sum, items[i]) end
  return sum
end

local next, numbers, total = generator(42), {}, 0
for i = 1, 300000 do numbers[i] = next() % 1000003 end
table.sort(numbers, function(a, b) return a > b end)
for round = 0, 19 do
  local kept = filter(map(numbers, function(n) return n + round end), function(n) return n % 3 == 0 end)
  total = total + fold(kept, 0, function(sum, n) return sum + n end)
end
print(numbers[1] .. " " .. total)
