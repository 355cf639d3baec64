local INPUT <const>, NUMBER <const>, SUM <const>, PRODUCT <const> = 1, 2, 3, 4

local function build(depth)
  if depth == 0 then return { INPUT } end
  if depth % 2 == 0 then return { SUM, build(depth - 1), build(depth - 1) } end
  return { PRODUCT, build(depth - 1), { NUMBER, depth } }
end

local function eval(expr, input)
  local tag = expr[1]
  if tag == INPUT then return input end
  if tag == NUMBER then return expr[2] end
  if tag == SUM then return eval(expr[2], input) + eval(expr[3], input) end
  return eval(expr[2], input) * eval(expr[3], input) % 10007
end

local expr, total = build(20), 0
for input = 0, 2999 do total = total + eval(expr, input) end
print(total)
