-- Traffic: offers each datagram and segment to the games. A game has three functions:
--   datagram(packet, data)         returns a message, or nil for foreign traffic
--   claims(packet, data)           says whether a connection's bytes are the game's
--   cut(packet, cursor, data, at)  returns how many bytes go by, or 0 to wait for more,
--                                  and the message that they are, if any
-- It keeps what it learns in game.state and in a packet's conversation and sides.
-- cursor.lost is set while the place of the next message is unknown.

local TCP, UDP = 2, 3 -- Wireshark's port types
local SEQUENCE_RANGE = 2 ^ 32
local MAX_HEAD = 2048 -- bytes kept of a connection that is not yet claimed: more than any first message
local MAX_HOLES = 16 -- gaps in one direction that a retransmission may still fill

local extractors = {}
for _, name in ipairs({ "frame.number", "tcp.stream", "tcp.seq", "tcp.len", "tcp.flags.syn", "tcp.payload", "udp.length", "udp.payload", "icmp.type", "icmpv6.type" }) do
	extractors[name] = Field.new(name)
end

-- In a tunnel, the last occurrence is the inner packet's.
local function innermost(name)
	local all = { extractors[name]() }
	return all[#all]
end

local function packet_of(game, pinfo, missing)
	local packet = {
		source_host = tostring(pinfo.src), source_port = pinfo.src_port,
		destination_host = tostring(pinfo.dst), destination_port = pinfo.dst_port,
		time = pinfo.rel_ts, missing = missing,
	}
	packet.source = packet.source_host .. " " .. packet.source_port
	packet.destination = packet.destination_host .. " " .. packet.destination_port
	packet.key = pinfo.port_type == TCP and innermost("tcp.stream").value or
		packet.source < packet.destination and packet.source .. " " .. packet.destination or packet.destination .. " " .. packet.source
	local conversation = game.conversations[packet.key] or { sides = {} }
	local sides = conversation.sides
	sides[packet.source], sides[packet.destination] = sides[packet.source] or {}, sides[packet.destination] or {}
	packet.conversation, packet.side, packet.other_side = conversation, sides[packet.source], sides[packet.destination]
	return packet
end

local function read_datagram(game, packet, data)
	local message = game.datagram(packet, data)
	if not message then return nil end
	packet.conversation.claimed = true
	game.conversations[packet.key] = packet.conversation
	message.offset, message.size = 0, #data
	return { message }
end

-- TCP is reassembled here and not by Wireshark, which would have a connection claimed
-- on its first bytes, however few, and passes on no retransmissions.

local function new_cursor(sequence, lost) return { next = sequence, held = "", carried = 0, lost = lost } end

local function ahead(sequence, of)
	return math.floor((sequence - of + SEQUENCE_RANGE / 2) % SEQUENCE_RANGE - SEQUENCE_RANGE / 2)
end

-- Cuts the held bytes and those of a segment, from an offset on, into messages.
local function cut_messages(game, packet, cursor, segment, from, following)
	local messages, data, at = {}, cursor.held .. segment:sub(from + 1) .. following, 0
	local shift = from - #cursor.held -- from a place in data to that in the segment
	while at < #data do
		local size, message = game.cut(packet, cursor, data, at)
		if not cursor.lost then cursor.hole = nil end
		if size == 0 then break end
		if message then
			if at + shift >= from and at + shift + size <= #segment then
				message.offset, message.size = at + shift, size
			else
				message.bytes = data:sub(at + 1, at + size)
			end
			messages[#messages + 1] = message
		elseif cursor.hole and #cursor.hole.following < MAX_HEAD then
			cursor.hole.following = cursor.hole.following .. data:sub(at + 1, at + size)
		end
		at = at + size
	end
	cursor.held = data:sub(at + 1)
	return messages
end

-- Moves a side's cursor, or a hole's, past missing bytes. The new hole keeps the cursor from
-- before it, and the bytes between its end and the next message, for a retransmission.
local function pass_gap(side, owner, sequence)
	local hole = { cursor = owner.cursor, ends = sequence, following = "", after = new_cursor(sequence, true) }
	side.holes = side.holes or {}
	if #side.holes == MAX_HOLES then table.remove(side.holes, 1) end
	table.insert(side.holes, hole)
	owner.cursor = hole.after
	owner.cursor.carried, owner.cursor.hole = hole.cursor.carried, hole
end

local function close_hole(game, packet, hole, data, from)
	local after = hole.after
	local still_lost = after.hole == hole and #hole.following < MAX_HEAD
	local messages = cut_messages(game, packet, hole.cursor, data, from, hole.following .. (still_lost and after.held or ""))
	if still_lost then
		hole.cursor.next, after.hole = after.next, nil
		for key, value in pairs(hole.cursor) do after[key] = value end
		if after.hole then after.hole.after = after end
	end
	return messages
end

local function fill_hole(game, packet, sequence, data)
	local holes = packet.side.holes or {}
	for index, hole in ipairs(holes) do
		local from, left = ahead(hole.cursor.next, sequence), ahead(hole.ends, sequence)
		if from < #data and left > 0 then
			if left <= #data then table.remove(holes, index) end
			if from < 0 then pass_gap(packet.side, hole, sequence) end
			hole.cursor.next, from = sequence + #data, math.max(from, 0)
			if left <= #data then return close_hole(game, packet, hole, data:sub(1, left), from) end
			return cut_messages(game, packet, hole.cursor, data, from, "")
		end
	end
end

local function claim_connection(game, packet, cursor, data)
	if cursor.held ~= "" and game.claims(packet, cursor.held .. data) then return true end
	local head = cursor.carried <= MAX_HEAD and cursor.held .. data or ""
	cursor.lost = cursor.lost or cursor.carried > #data + packet.missing and head == ""
	local claimed = game.claims(packet, data)
	cursor.lost = cursor.lost or claimed and cursor.held ~= ""
	cursor.held = claimed and "" or head
	return claimed
end

local function read_segment(game, packet, data)
	local side, conversation = packet.side, packet.conversation
	local sequence = innermost("tcp.seq").value + (innermost("tcp.flags.syn").value and 1 or 0)
	game.conversations[packet.key] = conversation
	side.cursor, side.spoke = side.cursor or new_cursor(sequence, true), true
	local repeated = ahead(side.cursor.next, sequence)
	if repeated >= #data then
		return conversation.claimed and (fill_hole(game, packet, sequence, data) or { repeated = true }) or nil
	elseif repeated < 0 then
		pass_gap(side, side, sequence)
		repeated = 0
	end
	local cursor = side.cursor
	cursor.next, cursor.carried = sequence + #data + packet.missing, cursor.carried + #data + packet.missing - repeated
	packet.cursor = cursor
	conversation.claimed = conversation.claimed or claim_connection(game, packet, cursor, data:sub(repeated + 1))
	local messages = conversation.claimed and cut_messages(game, packet, cursor, data, repeated, "") or nil
	if packet.missing > 0 then
		side.cursor = new_cursor(cursor.next, true)
		side.cursor.carried = cursor.carried
	end
	return messages
end

local function reassembled(bytes)
	local hex = bytes:gsub(".", function(byte) return string.format("%02x", byte:byte()) end)
	return ByteArray.new(hex):tvb("Reassembled message"):range()
end

local function show_packet(game, messages, payload, missing, pinfo, tree)
	local lines = {}
	for index, message in ipairs(messages) do
		local range = message.bytes and reassembled(message.bytes) or payload:range(message.offset, message.size)
		lines[index] = show_message(game, message, range, tree)
	end
	if #lines == 0 then
		lines[1] = messages.repeated and "[Repeated bytes]" or "[Part of a message]"
		tree:add(payload, game.title .. " " .. lines[1])
	end
	pinfo.cols.protocol:set(game.title)
	pinfo.cols.info:set(table.concat(lines, "; ") .. (missing > 0 and " [Sliced]" or ""))
end

local offered = {} -- the games that have seen the packet in hand
local taken = false
local read_up_to = 0 -- a frame's number

function playtap.init() read_up_to = 0 end

-- The first pass of tshark -2 may extract no fields, and then the second takes its place.
local function has_fields() return innermost("frame.number") ~= nil end
local function is_first_reading(pinfo) return not pinfo.visited or pinfo.number > read_up_to end

-- Wireshark reads a packet many times and in any order, so what the first reading finds is kept.
local function offer(game, payload, missing, pinfo, tree)
	offered[game] = true
	if pinfo.in_error_pkt or payload:len() == 0 or not has_fields() then return false end
	local data = payload:bytes():raw()
	local key = pinfo.number .. " " .. #data .. " " .. data:sub(1, 16) -- a frame can carry several packets
	if not game.found[key] and is_first_reading(pinfo) then
		local reader = pinfo.port_type == TCP and read_segment or read_datagram
		game.found[key] = reader(game, packet_of(game, pinfo, missing), data)
	end
	if not game.found[key] then return false end
	show_packet(game, game.found[key], payload, missing, pinfo, tree)
	taken = true
	return true
end

for _, game in ipairs(games) do
	local function heuristic(tvb, pinfo, tree)
		local claimed = offer(game, tvb:range(), tvb:reported_len() - tvb:len(), pinfo, tree)
		if claimed then pinfo.conversation = game.protocol end
		return claimed
	end
	function game.protocol.init() game.state, game.conversations, game.found = {}, {}, {} end
	function game.protocol.dissector(tvb, pinfo, tree) return heuristic(tvb, pinfo, tree) and tvb:len() or 0 end
	for _, transport in ipairs({ "tcp", "udp" }) do
		game.protocol:register_heuristic(transport, heuristic)
		DissectorTable.get(transport .. ".port"):add_for_decode_as(game.protocol)
	end
end

local function note_opening(pinfo)
	for _, game in ipairs(games) do
		local packet = packet_of(game, pinfo, 0)
		game.conversations[packet.key] = packet.conversation
		packet.side.cursor = packet.side.cursor or new_cursor(innermost("tcp.seq").value + 1, false)
	end
end

-- Heuristics never see retransmissions, nor ports that belong to another protocol.
function playtap.dissector(_, pinfo, tree)
	local is_tcp = pinfo.port_type == TCP
	local length = is_tcp and innermost("tcp.len") or pinfo.port_type == UDP and innermost("udp.length")
	if length and not taken and not innermost("icmp.type") and not innermost("icmpv6.type") then
		if is_tcp and is_first_reading(pinfo) and innermost("tcp.flags.syn").value then note_opening(pinfo) end
		local payload = innermost(is_tcp and "tcp.payload" or "udp.payload")
		local range = payload and payload.len > 0 and payload.range
		for _, game in ipairs(range and games or {}) do
			local missing = math.max(length.value - (is_tcp and 0 or 8) - range:len(), 0)
			if not offered[game] and offer(game, range, missing, pinfo, tree) then
				pinfo.conversation = game.protocol
				break
			end
		end
	end
	offered, taken = {}, false
	if has_fields() then read_up_to = math.max(read_up_to, pinfo.number) end
end
register_postdissector(playtap)
