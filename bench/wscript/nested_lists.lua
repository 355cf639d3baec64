local function grid(size, step)
  local rows = {}
  for i = 1, size do
    local row = {}
    for j = 1, size do row[j] = ((i - 1) * step + j - 1) % 17 end
    rows[i] = row
  end
  return rows
end

local size = 330
local a, b, product = grid(size, 3), grid(size, 5), grid(size, 0)
for i = 1, size do
  for j = 1, size do
    local sum = 0
    for k = 1, size do sum = sum + a[i][k] * b[k][j] end
    product[i][j] = sum
  end
end
print(product[18][30])
