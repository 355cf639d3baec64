local function plus(a, b) return { x = (a.x + b.x) % 1009, y = (a.y + b.y) % 1013 } end

local function tree(depth)
  if depth == 0 then return {} end
  return { left = tree(depth - 1), right = tree(depth - 1) }
end

local function size(node)
  local count = 1
  if node.left then count = count + size(node.left) end
  if node.right then count = count + size(node.right) end
  return count
end

local at, step = { x = 0, y = 0 }, { x = 1, y = 2 }
for _ = 1, 3000000 do
  at = plus(at, step)
  step.x = step.x + 1
end
local nodes = 0
for _ = 1, 20 do nodes = nodes + size(tree(15)) end
print(at.x .. " " .. at.y .. " " .. nodes)
