local inside = 0
for row = 0, 599 do
  for column = 0, 599 do
    local cx, cy, x, y, steps = column / 200.0 - 2.0, row / 300.0 - 1.0, 0.0, 0.0, 0
    while steps < 250 and x * x + y * y <= 4.0 do
      x, y = x * x - y * y + cx, 2.0 * x * y + cy
      steps = steps + 1
    end
    if steps == 250 then inside = inside + 1 end
  end
end
print(inside)
