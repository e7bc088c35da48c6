-- Layouts: reading fields, and showing them. Offsets count from 0.

local REST, COUNTED = -1, -2 -- sizes that the message itself determines

local playtap = Proto("playtap", "playtap's plug-in")
local message_field = ProtoField.string("message", "Message")
local malformed_field = ProtoField.none("malformed", "Malformed")
local malformed_expert = ProtoExpert.new("playtap.malformed", "Malformed message", expert.group.MALFORMED, expert.severity.ERROR)
playtap.fields = { message_field, malformed_field }
playtap.experts = { malformed_expert }

local games = {}

local function number(data, at, size, little)
	if at + size > #data then return nil end
	local n = 0
	for i = 1, size do n = n * 256 + data:byte(at + (little and size + 1 - i or i)) end
	return n
end

-- Reads an unsigned field of the message at an offset, or nil if data ends before it.
local function read(layout, name, data, at, little)
	local place = layout.places[name]
	return number(data, at + place.offset, place.size, little)
end

local function define(game)
	game.protocols, game.state = {}, {}
	for _, protocol in ipairs(game.protocol_names) do
		game.protocols[protocol.name] = Proto(protocol.name, protocol.description)
	end
	game.protocol = game.protocols[game.protocol_names[1].name]
	local fields = {}
	for _, field in pairs(game.fields) do fields[#fields + 1] = field end
	game.protocol.fields = fields
	for _, layout in pairs(game.layouts) do
		layout.places, layout.size, layout.entry_size = {}, 0, 0
		for _, spec in ipairs(layout.fields) do
			if spec.size < 0 then break end
			layout.places[spec.name] = { offset = layout.size, size = spec.size }
			layout.size = layout.size + spec.size
		end
		for _, spec in ipairs(layout.entry) do layout.entry_size = layout.entry_size + spec.size end
	end
	games[#games + 1] = game
	return game
end

local encodings = { latin1 = ENC_ISO_8859_1, utf8 = ENC_UTF_8 }

-- Returns the value of a field that Wireshark cannot read by itself.
local function text_of(spec, range, little)
	if spec.kind == "version" then
		local n = little and range:le_uint() or range:uint()
		return string.format("%d.%d.%d", math.floor(n / 65536), math.floor(n / 256) % 256, n % 256)
	elseif encodings[spec.kind] then
		return (range:string(encodings[spec.kind]):match("^[^\0]*"))
	end
end

local function summary_of(spec, range, little, text)
	if text then
		return spec.kind == "version" and text or '"' .. text:gsub("[\1-\31\127]", "?") .. '"'
	elseif spec.kind == "ipv4" then
		return tostring(range:ipv4())
	elseif spec.kind == "bytes" then
		return range:len() .. "B"
	elseif spec.kind == "int" then
		return string.format("%d", little and range:le_int() or range:int())
	end
	return string.format(spec.kind == "hex" and "0x%x" or "%d", little and range:le_uint() or range:uint())
end

local function add_number(tree, field, range, little)
	if little then return tree:add_le(field, range) end
	return tree:add(field, range)
end

-- Shows fields from walk.at on, and reports whether all were there. Words for the Info
-- column go to summary, if given.
local function show_fields(walk, specs, tree, summary)
	local fields = walk.game.fields
	for _, spec in ipairs(specs) do
		local left = walk.range:len() - walk.at
		local size = spec.size == REST and left or spec.size == COUNTED and walk.length or spec.size
		if size > left then return false end
		if size > 0 and spec.name ~= walk.game.name_field then
			local range = walk.range:range(walk.at, size)
			local little = spec.order == "little" or walk.little and spec.order ~= "big"
			local text = text_of(spec, range, little)
			local item = text and tree:add(fields[spec.name], range, text) or add_number(tree, fields[spec.name], range, little)
			for _, part in ipairs(walk.wanted_parts(spec)) do
				add_number(item, fields[part.name], range:range(little and part.low_byte or size - part.low_byte - part.size, part.size), little)
			end
			if spec.is_length then walk.length = little and range:le_uint() or range:uint() end
			if summary and not spec.quiet then summary[#summary + 1] = spec.name .. "=" .. summary_of(spec, range, little, text) end
		end
		walk.at = walk.at + size
	end
	return true
end

-- An input has some 30 parts, so those that nothing shows or filters on are left out.
local function parts_wanted_by(tree, fields)
	local wanted = {}
	return function(spec)
		if not wanted[spec] then
			wanted[spec] = {}
			for _, part in ipairs(spec.parts or {}) do
				if tree:referenced(fields[part.name]) then table.insert(wanted[spec], part) end
			end
		end
		return wanted[spec]
	end
end

-- Shows a message, and returns its line for the Info column. A message has a layout, and may have:
--   name, little         in place of the layout's name and byte order
--   word                 in place of the name, in the game's own field
--   protocol             another of the game's protocols, to which it also belongs
--   flaw                 why it is malformed
--   counter, count_from  a field that numbers the entries, and its first value
local function show_message(game, message, range, root)
	local layout = message.layout
	local name = message.name or layout.name
	local tree = root:add(game.protocol, range):append_text(", " .. name)
	if message.protocol then tree:add(game.protocols[message.protocol], range):set_generated() end
	tree:add(message_field, range, name):set_hidden()
	local name_place = layout.places[game.name_field]
	tree:add(game.fields[game.name_field], range:range(0, name_place and math.min(name_place.size, range:len()) or range:len()), message.word or name)

	local walk = { game = game, range = range, at = 0, length = 0, little = message.little, wanted_parts = parts_wanted_by(root, game.fields) }
	local summary, entries = { name }, 0
	local whole = show_fields(walk, layout.fields, tree, summary)
	while whole and layout.entry_size > 0 and walk.at < range:len() do
		local entry = tree:add(range:range(walk.at, math.min(layout.entry_size, range:len() - walk.at)), "Entry " .. entries)
		whole = show_fields(walk, layout.entry, entry)
		if whole and message.counter then entry:add(game.fields[message.counter], message.count_from + entries):set_generated() end
		entries = entries + 1
	end
	if entries > 0 then summary[#summary + 1] = "entries=" .. entries end
	if message.flaw then
		tree:add(malformed_field, range):set_hidden()
		tree:add_proto_expert_info(malformed_expert, message.flaw)
		summary[#summary + 1] = "[Malformed: " .. message.flaw .. "]"
	end
	return table.concat(summary, " ")
end
