local length, commas, byte = 0, 0, string.byte
for _ = 1, 20 do
  local parts = {}
  for i = 0, 49999 do parts[i + 1] = "item " .. i .. "," end
  local text = table.concat(parts)
  length = length + #text
  for at = 1, #text do
    if byte(text, at) == 44 then commas = commas + 1 end
  end
end
print(length .. " " .. commas)
