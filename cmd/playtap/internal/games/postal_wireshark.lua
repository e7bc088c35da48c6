local layouts, numbers = game.layouts, game.numbers

-- Matches, by their base port

local function match_at(base) return game.state[base] end

local function join_match(base, packet)
	local match = match_at(base) or { hosts = {} }
	game.state[base] = match
	match.hosts[packet.source_host], match.hosts[packet.destination_host] = true, true
	return match
end

local function is_in_match(base, packet)
	local match = match_at(base)
	return match and (match.hosts[packet.source_host] or match.hosts[packet.destination_host])
end

local function undecoded(flaw) return { layout = layouts.undecoded, flaw = flaw } end

-- Discovery

local function discovery(packet, data)
	local size = #data + packet.missing
	local has_magic = read(layouts.browse, "magic", data, 0) == numbers.discovery_magic
	if has_magic and size == layouts.browse.size then
		game.state[packet.source] = "browser"
		return { layout = layouts.browse }
	elseif has_magic and size == layouts.browse_reply.size then
		join_match(packet.source_port - numbers.host_port_offset, packet)
		return { layout = layouts.browse_reply }
	end
	local step = numbers.host_port_offset - numbers.browser_port_offset
	local from_host = packet.source_port == packet.destination_port + step and game.state[packet.destination]
	local to_host = packet.source_port + step == packet.destination_port and
		match_at(packet.destination_port - numbers.host_port_offset) and (has_magic or game.state[packet.source])
	if packet.missing == 0 and (from_host or to_host) then return undecoded("Neither a BROWSE nor a BROWSE_REPLY") end
end

-- Peer datagrams

local peer_header = layouts.peer_0_64
local turn_range = 1024 -- the turn is an input's lowest 10 bits
local frame_range = 65536
local sure_of_width = 16 -- sound datagrams; some of a mod's fit by chance

-- forbidden[n][value] says that an input's nth byte from the end cannot have the value.
local forbidden = {}
for n = 1, 8 do
	local unused = math.floor((n <= 4 and numbers.unused_bits_low or numbers.unused_bits_high) / 256 ^ ((n - 1) % 4))
	forbidden[n] = {}
	for value = 0, 255 do
		for bit = 0, 7 do
			if math.floor(unused / 2 ^ bit) % 2 == 1 and math.floor(value / 2 ^ bit) % 2 == 1 then forbidden[n][value] = true end
		end
	end
end

local function fits(layout, size) return (size - layout.size) % layout.entry_size == 0 end

local function is_sound(layout, data, size)
	if not fits(layout, size) then return false end
	local input_size = layout.entry[1].size
	for last = layout.size + input_size, #data, layout.entry_size do
		if number(data, last - 2, 2) % turn_range > numbers.max_turn then return false end
		for n = 1, input_size do
			if forbidden[n][data:byte(last - n + 1)] then return false end
		end
	end
	return true
end

-- The width is never announced, and one datagram can fit both, so the sender's latest goes first.
local function sound_width(side, kind, data, size)
	for _, width in ipairs(side.width == 32 and { 32, 64 } or { 64, 32 }) do
		if is_sound(layouts["peer_" .. kind .. "_" .. width], data, size) then return width end
	end
end

local function player_at(base, port)
	local id = port - numbers.peer_port_offset - base
	return id >= 0 and id < numbers.max_players and id
end

-- Returns the base port of the match in which a datagram goes to a player.
local function known_base(packet)
	for id = 0, numbers.max_players - 1 do
		local base = packet.destination_port - numbers.peer_port_offset - id
		if is_in_match(base, packet) then return base end
	end
end

local function unwrap(match, frame)
	local latest = match.frame or frame
	local step = (frame - latest) % frame_range
	match.frame = latest + step - (step >= frame_range / 2 and latest + step >= frame_range and frame_range or 0)
	return match.frame
end

-- Peer datagrams have no magic number. Outside a known match, the ports must fit the
-- sender's id, and every entry must make sense.
local function peer(packet, data)
	local side, size = packet.side, #data + packet.missing
	if #data < peer_header.size and packet.missing > 0 then return nil end
	local sender, kind = read(peer_header, "sender", data, 0), read(peer_header, "kind", data, 0)
	local has_header = #data >= peer_header.size and sender < numbers.max_players and kind <= 1
	local width = has_header and sound_width(side, kind, data, size)
	local plausible = width and (kind == 1 or read(peer_header, "wanted_frame", data, 0) == 0) and
		size <= peer_header.size + numbers.max_entries * peer_header.entry_size

	local base = side.base
	-- Even an idle player's entries are not zero.
	if not base and plausible and (data:find("[^\0]", peer_header.size + 1) or packet.missing > 0 and #data < peer_header.size + peer_header.entry_size) then
		local derived = packet.source_port - numbers.peer_port_offset - sender
		local to = player_at(derived, packet.destination_port)
		base = derived > 0 and to and to ~= sender and derived
	end
	if not base then
		base = known_base(packet)
		-- A NAT may have changed the source port.
		if not base or not plausible and (not player_at(base, packet.source_port) or packet.source_port == packet.destination_port) then return nil end
	end
	side.base = base
	local match = join_match(base, packet)

	if not has_header then return undecoded("No peer header") end
	if width then
		side.sound = (side.sound or 0) + 1
		if size > peer_header.size then side.width = width end
	elseif (side.sound or 0) >= sure_of_width and side.width and fits(layouts["peer_0_" .. side.width], size) then
		width = side.width
	else
		return undecoded("The entries fit neither width of input")
	end
	return {
		layout = layouts["peer_" .. kind .. "_" .. width],
		counter = "frame", count_from = unwrap(match, read(peer_header, "first_frame", data, 0)),
	}
end

function game.datagram(packet, data) return discovery(packet, data) or peer(packet, data) end

-- Control messages

local may_send = {}
for list, names in pairs(game.lists) do
	may_send[list] = {}
	for _, name in ipairs(names) do may_send[list][name] = true end
end

-- Returns a message's layout and size, which may be more than there is; or nil if it is invalid.
local function control_at(data, at)
	local layout = layouts["control_" .. data:byte(at + 1)]
	if not layout then return nil end
	local size = layout.places.size and read(layout, "size", data, at) or layout.size
	if size >= layout.size and size <= numbers.max_control_size then return layout, size end
end

-- Reports whether a message has enough fixed bytes to rule out chance.
local function is_telling(layout, data, at)
	local function value(name) return read(layout, name, data, at) end
	local function text(name)
		local place = layout.places[name]
		return data:sub(at + place.offset + 1, at + place.offset + place.size)
	end
	if layout.places.magic then
		return value("magic") == numbers.magic
	elseif layout.name == "JOINED" then
		return value("id") < numbers.max_players and value("transport") == 1 and value("addr_len") == 16 and value("family") == 2
	elseif layout.name == "CHAT" then
		return text("text"):find("^%[[^\0]*%] [^\0]*\0+$") ~= nil
	elseif not layout.places.difficulty or value("difficulty") > 11 or math.max(value("rejuvenate"), value("coop_levels"), value("coop_mode")) > 1 then
		return false
	elseif layout.name == "SETUP_GAME" then
		return value("level") == 0xffff and text("level_name"):byte() ~= 0
	end
	return value("host_id") < numbers.max_players and value("lag") <= numbers.max_lag and
		value("max_frame_ms") >= 33 and value("max_frame_ms") <= 200 and text("level_name"):byte() == 0
end

-- Reads data as one end's messages. Returns whether all are valid, whether the last
-- is whole, and whether any is telling.
local function scan(data, at, sender)
	local telling = false
	while at < #data do
		local layout, size = control_at(data, at)
		if not layout or not may_send[sender][layout.name] then return false, false, telling end
		if at + size > #data then return true, false, telling end
		telling, at = telling or is_telling(layout, data, at), at + size
	end
	return true, true, telling
end

function game.claims(packet, data)
	for _, sender in ipairs({ "from_client", "from_server" }) do
		local base = sender == "from_server" and packet.source_port or packet.destination_port
		local valid, whole, telling = scan(data, 0, sender)
		if telling and (valid or not packet.cursor.lost) or whole and is_in_match(base, packet) then
			packet.side.sender, packet.other_side.sender = sender, sender == "from_server" and "from_client" or "from_server"
			packet.conversation.match = join_match(base, packet)
			return true
		end
	end
	return false
end

function game.cut(packet, cursor, data, at)
	if cursor.lost then
		-- There is no framing, so only a segment of valid messages shows where one starts.
		local valid, whole = scan(data, at, packet.side.sender)
		if not whole and not (valid and packet.missing > 0) then return #data - at end
		cursor.lost = false
	end
	local layout, size = control_at(data, at)
	if not layout then
		cursor.lost = true
		return #data - at, { layout = layouts.unknown, word = tostring(data:byte(at + 1)), flaw = "No such type, or an impossible size" }
	end
	if at + size > #data then return 0 end
	if layout.name == "START_GAME" then packet.conversation.match.frame = nil end
	return size, { layout = layout }
end
