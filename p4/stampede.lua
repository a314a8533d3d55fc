-- A Wireshark dissector for Stampede's header, on any UDP port and in RoCEv2:
--   wireshark -X lua_script:stampede.lua

local MAGIC, VERSION, HEADER_BYTES = 0x5354, 1, 64
local KINDS = { "ordered", "relayed", "direct", "reply", "peer", "broadcast" }
local PADDED = 0x80

local stampede = Proto("stampede", "Stampede")

-- In the order of the packet: offset, size, field.
local header = {
  { 0, 2, ProtoField.uint16("stampede.magic", "Magic", base.HEX) },
  { 2, 1, ProtoField.uint8("stampede.version", "Version") },
  { 3, 1, ProtoField.bool("stampede.padded", "Padded", 8, nil, PADDED) },
  { 3, 1, ProtoField.uint8("stampede.kind", "Kind", base.DEC, KINDS, PADDED - 1) },
  { 4, 4, ProtoField.uint32("stampede.group", "Group") },
  { 8, 4, ProtoField.uint32("stampede.epoch", "Epoch") },
  { 12, 4, ProtoField.uint32("stampede.sequence", "Sequence number") },
  { 16, 4, ProtoField.uint32("stampede.mac", "MAC", base.HEX) },
  { 20, 4, ProtoField.uint32("stampede.balance", "Balance word", base.HEX) },
  { 24, 16, ProtoField.bytes("stampede.tag", "AES-GCM tag") },
  { 40, 4, ProtoField.uint32("stampede.sender", "Sender") },
  { 44, 12, ProtoField.bytes("stampede.context", "Context") },
  { 56, 8, ProtoField.uint64("stampede.counter", "Counter") },
}
local ciphertext = ProtoField.bytes("stampede.ciphertext", "Ciphertext")
local padding = ProtoField.bytes("stampede.padding", "Padding")

local fields = { ciphertext, padding }
for _, each in ipairs(header) do
  table.insert(fields, each[3])
end
stampede.fields = fields

-- Padding ends with its own length, in one byte or two. A capture that is cut short has lost it.
local function padding_bytes(packet)
  local size = packet:len()
  if packet(3, 1):uint() < PADDED or size < packet:reported_len() then
    return 0
  end
  local length = packet(size - 1, 1):uint()
  if length >= 0x80 then
    length = (length - 0x80) * 256 + packet(size - 2, 1):uint()
  end
  return length <= size - HEADER_BYTES and length or 0
end

local function summary(packet)
  local epoch, sequence = packet(8, 4):uint(), packet(12, 4):uint()
  return string.format("%s group %.0f sender %.0f %s",
    KINDS[packet(3, 1):uint() % PADDED] or "unknown", packet(4, 4):uint(), packet(40, 4):uint(),
    epoch == 0 and "unstamped" or string.format("stamp %.0f:%.0f", epoch, sequence))
end

local function dissect(packet, info, root)
  if packet:len() < HEADER_BYTES or packet(0, 2):uint() ~= MAGIC or packet(2, 1):uint() ~= VERSION then
    return false
  end
  info.cols.protocol = "Stampede"
  info.cols.info = summary(packet)
  local tree = root:add(stampede, packet())
  for _, each in ipairs(header) do
    tree:add(each[3], packet(each[1], each[2]))
  end
  local padding_start = packet:len() - padding_bytes(packet)
  if padding_start > HEADER_BYTES then
    tree:add(ciphertext, packet(HEADER_BYTES, padding_start - HEADER_BYTES))
  end
  if padding_start < packet:len() then
    tree:add(padding, packet(padding_start))
  end
  return true
end

stampede:register_heuristic("udp", dissect)

-- A protocol may have only one heuristic of a name, so RoCE's comes from a second protocol.
Proto("stampede_roce", "Stampede over RoCE"):register_heuristic("infiniband.payload", dissect)

-- Wireshark would take the usual port for AFS before it tried a heuristic.
function stampede.dissector(packet, info, root)
  return dissect(packet, info, root) and packet:len() or 0
end
DissectorTable.get("udp.port"):add("7000-7009", stampede)
