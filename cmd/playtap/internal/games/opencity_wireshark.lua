local layouts, numbers = game.layouts, game.numbers
local header = layouts.opaque
local command_size = header.places.command.size

local names = { NACK = "NCK" } -- by their spelling on the wire
for _, command in ipairs(game.lists.commands) do names[command] = command end

-- Headers

local function capitals(data, at)
	return data:sub(at + 1, at + command_size):match("^[A-Z]*")
end

-- Returns what a frame's start says; or nil, and whether more bytes could make it one.
local function parse_prefix(data, at)
	local word = capitals(data, at)
	if word == "" and at < #data then return nil, false end
	if #data - at < numbers.prefix_size then return nil, true end
	local little = data:byte(at + command_size + 1) ~= 0
	local length = read(header, "data_length", data, at, little)
	if read(header, "command_length", data, at, little) ~= #word or length > numbers.max_oversize then return nil, false end
	return { word = word, name = names[word] or "UNKNOWN", length = length, little = little }
end

local function starts_with_command(data, at)
	local word = capitals(data, at)
	return names[word] and data:sub(at + #word + 1, at + command_size) == ("\0"):rep(command_size - #word)
end

-- Returns the first offset from which a word in capitals passes a test.
local function search(data, at, test)
	local found = data:find("[A-Z]", at + 1)
	while found and not test(data, found - 1) do found = data:find("[A-Z]", found + 1) end
	return found and found - 1
end

local function is_listed_header(data, at)
	return names[capitals(data, at)] and parse_prefix(data, at)
end

local function may_become_header(data, at)
	if names[capitals(data, at)] then
		local prefix, short = parse_prefix(data, at)
		return prefix or short or starts_with_command(data, at)
	end
	local begun = data:sub(at + 1, at + command_size)
	for word in pairs(names) do
		if word:sub(1, #begun) == begun then return true end
	end
end

local function malformed(data, at)
	local word = capitals(data, at)
	if word == "" or #data - at < numbers.prefix_size then
		return { layout = layouts.no_header, flaw = "No frame header" }
	end
	-- The order that gives the smaller number is the likelier one.
	local function lengths(little)
		return read(header, "command_length", data, at, little), read(header, "data_length", data, at, little)
	end
	local little_command, little_data = lengths(true)
	local big_command, big_data = lengths(false)
	local little = little_command < big_command or big_command == 0 and little_data < big_data
	local flaw = lengths(little) == #word and "data_length does not fit the frame" or "command_length does not fit the command"
	return { layout = layouts.broken_header, little = little, flaw = flaw }
end

-- Replies. An ACK does not say what it answers, and yet that decides what it holds.

local is_request = { CNT = true, DNT = true, NFO = true, MAP = true }
local max_pending = 64
local max_map_size = 2 ^ 28 -- rules out four bytes of text, such as "okay"

-- Returns the map size that an ACK's data can mean, and its layout.
local function map_size(content, little)
	local text = content:match("^[^\0]*")
	if text:find("^[0-9]+$") and #text <= 10 and (#content ~= 4 or #text == 4) then
		return tonumber(text), layouts.text_size
	elseif #content == 4 then
		return number(content, 0, 4, little), layouts.binary_size
	end
	return nil, layouts.lacking
end

local function add_request(side, request)
	local pending = side.pending
	while #pending == max_pending or pending[1] and request.time - pending[1].time > numbers.reply_deadline_s do
		table.remove(pending, 1)
	end
	pending[#pending + 1] = request
end

local function first_pending(side, test)
	for index, request in ipairs(side.pending) do
		if test(request) then return index end
	end
end

local function is_owed(request) return not request.optional end

-- Returns the command that a reply answers or closes.
local function pair_reply(side, other, frame, content)
	local size = map_size(content, frame.little)
	local yes = frame.name == "ACK"
	local is_size = yes and size and size < max_map_size
	if yes and side.receiving_map and (is_size or not first_pending(other, is_owed)) then
		side.receiving_map, side.asked_for_map = false, false
		return "MAP"
	end
	local index = first_pending(other, function(request) return is_owed(request) or not yes end)
	if not index then return nil end
	-- On UDP the reply to an earlier request may have been lost.
	local likelier = is_size and "MAP" or yes and content == "" and other.pending[index].name ~= "CNT" and "DNT"
	index = first_pending(other, function(request) return request.name == likelier end) or index
	local answered = other.pending[index].name
	for _ = 1, index do table.remove(other.pending, 1) end
	if answered == "MAP" then other.receiving_map = yes and size ~= nil end
	return answered
end

local function follow(packet, frame, content)
	local side, other = packet.side, packet.other_side
	side.pending, other.pending = side.pending or {}, other.pending or {}
	if frame.name == "ACK" or frame.name == "NCK" then
		return pair_reply(side, other, frame, content)
	elseif is_request[frame.name] then
		add_request(side, { name = frame.name, time = packet.time })
	elseif frame.name == "UNKNOWN" or frame.length > numbers.max_data then
		add_request(side, { name = frame.name, time = packet.time, optional = true })
	end
	if frame.name == "MAP" or frame.name == "CNT" then
		side.asked_for_map, side.receiving_map = frame.name == "MAP", false
	elseif frame.name == "DAT" and other.asked_for_map then
		other.receiving_map = true
	end
end

local function frame_message(packet, frame, data, at)
	local start = at + numbers.header_size
	local content = data:sub(start + 1, start + frame.length)
	local answers = follow(packet, frame, content)
	local layout = layouts.opaque
	if frame.name == "CNT" then
		layout = frame.length < 4 and layouts.lacking or frame.length == 4 and layouts.greeting or
			frame.length == 5 and layouts.mode_request or layout
	elseif frame.name == "MSG" then
		layout = layouts.chat
	elseif frame.name == "NCK" or answers == "CNT" or answers == "DNT" then
		layout = layouts.reason
	elseif answers == "NFO" then
		layout = layouts.description
	elseif answers == "MAP" and #content == frame.length then
		layout = select(2, map_size(content, frame.little))
	end
	return {
		layout = layout, name = frame.name, little = frame.little,
		word = frame.name == "UNKNOWN" and frame.word or nil,
		flaw = layout.malformed and (frame.name == "CNT" and "CNT has no version" or "The ACK to MAP has no size") or nil,
	}
end

-- The legacy format

-- Returns a frame, and whether the game could have sent its header.
local function legacy_message(data, at)
	local function value(name, little) return read(layouts.legacy, name, data, at, little) end
	if not value("length") then return nil, false end
	-- Opcodes are small, so the order that gives the smaller one is right.
	local big = value("opcode") < value("opcode", true) or value("opcode") == value("opcode", true) and value("length") == numbers.legacy_length
	local name = game.lists.legacy_commands[value("opcode", not big) + 1]
	local message = {
		layout = name == "NCK" and layouts.legacy_refusal or layouts.legacy,
		name = name or "UNKNOWN", little = not big, protocol = "opencity-legacy",
	}
	return message, name == "NCK" or name and value("length", not big) == numbers.legacy_length
end

local function is_legacy(packet, data)
	local message, plausible = legacy_message(data, 0)
	local size = #data + packet.missing
	if not plausible or size < numbers.legacy_size then return false end
	if message.name == "NCK" then
		-- Its header says little, but it is all that the connection ever carries.
		return size == numbers.legacy_size and packet.cursor.carried == size and not packet.other_side.spoke
	end
	local following, also_plausible = legacy_message(data, numbers.legacy_size)
	return (message.name == "ACK" or message.name == "DNT") and (not following or also_plausible)
end

local function cut_legacy(cursor, data, at)
	if cursor.lost then
		local message, plausible = legacy_message(data, at)
		if not message then return 0 end
		if not plausible or message.name == "NCK" and cursor.carried > #data then return 1 end
		cursor.lost = false
	end
	if is_listed_header(data, at) then
		local message = malformed(data, at)
		message.flaw = "A frame of the documented format in a legacy session"
		return #data - at, message
	end
	if #data - at < numbers.legacy_size then return 0 end
	return numbers.legacy_size, (legacy_message(data, at))
end

-- Traffic

function game.datagram(packet, data)
	local frame = parse_prefix(data, 0)
	local size = #data + packet.missing
	local valid = frame and size >= numbers.header_size + frame.length and
		(size == numbers.header_size + frame.length or size == numbers.padded_size)
	local known = packet.conversation.claimed or game.state[packet.destination] and (valid or data:sub(1, 4) == "CNT\0")
	if not valid then
		if not known or packet.missing > 0 and #data < numbers.prefix_size then return nil end
		return malformed(data, 0)
	end
	-- An unlisted word alone is too little evidence.
	if frame.name == "UNKNOWN" and not known and read(header, "destination_port", data, 0) ~= packet.destination_port then return nil end
	if frame.name == "CNT" then game.state[packet.destination] = "server" end
	return frame_message(packet, frame, data, 0)
end

-- Wants a CNT, or a whole frame and after it nothing but more frames.
local function holds_frames(packet, data)
	local at = search(data:sub(1, 2 * numbers.padded_size), 0, is_listed_header)
	if not at then return false end
	local frame = parse_prefix(data, at)
	if frame.name == "CNT" or packet.missing > 0 then return true end
	local function goes_on(size)
		local following, short = parse_prefix(data, at + size)
		return following or short
	end
	local size = numbers.header_size + frame.length
	return #data - at >= size and (goes_on(size) or size < numbers.padded_size and goes_on(numbers.padded_size))
end

function game.claims(packet, data)
	packet.conversation.legacy = is_legacy(packet, data)
	return packet.conversation.legacy or holds_frames(packet, data)
end

-- Until a direction has shown whether it pads, a frame ends with its data, since a
-- compact sender will send nothing more before it has an answer.
function game.cut(packet, cursor, data, at)
	if packet.conversation.legacy then return cut_legacy(cursor, data, at) end
	local side = packet.side
	if cursor.lost then
		local found = search(data, at, is_listed_header)
		if found ~= at then return found and found - at or math.max(#data - at - numbers.prefix_size + 1, 0) end
		cursor.lost = false
	end
	local frame, short = parse_prefix(data, at)
	if cursor.maybe_padding then
		if short then return 0 end
		side.padded = not frame and not starts_with_command(data, at)
		cursor.padding, cursor.maybe_padding = side.padded and cursor.maybe_padding or 0, nil
	end
	if cursor.padding and cursor.padding > 0 then
		local size = math.min(cursor.padding, #data - at)
		cursor.padding = cursor.padding - size
		return size
	end
	if short then return 0 end
	if not frame then return (search(data, at + 1, may_become_header) or #data) - at, malformed(data, at) end
	local size = math.max(numbers.header_size + frame.length, side.padded and numbers.padded_size or 0)
	if #data - at < size then return 0 end
	if side.padded == nil and size < numbers.padded_size then
		local following, unfinished = parse_prefix(data, at + size)
		if not following and not unfinished and #data - at >= numbers.padded_size and not starts_with_command(data, at + size) then
			side.padded, size = true, numbers.padded_size
		else
			cursor.maybe_padding = numbers.padded_size - size
		end
	end
	return size, frame_message(packet, frame, data, at)
end
