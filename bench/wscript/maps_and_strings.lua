local counts, seed = {}, 7
for _ = 1, 2000000 do
  seed = (seed * 1103515245 + 12345) % 2147483648
  local word = "word" .. seed % 50021
  counts[word] = (counts[word] or 0) + 1
end
local words, lines = {}, {}
for word in pairs(counts) do words[#words + 1] = word end
table.sort(words)
for i, word in ipairs(words) do lines[i] = word:upper() .. "=" .. counts[word] end
print(#lines .. " " .. lines[1] .. " " .. #table.concat(lines, ","))
