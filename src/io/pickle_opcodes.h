// The instructions of Python's pickle format.
#pragma once

#include <cstdint>

namespace rush::io {

enum class Opcode : uint8_t {
  Mark = '(',
  Stop = '.',
  Pop = '0',
  PopMark = '1',
  Protocol = 0x80,
  Frame = 0x95,
  None = 'N',
  True = 0x88,
  False = 0x89,
  Int8 = 'K',
  Int16 = 'M',
  Int32 = 'J',
  Long = 0x8a,
  Float = 'G',
  ShortUnicode = 0x8c,
  Unicode = 'X',
  LongUnicode = 0x8d,
  ShortString = 'U',
  String = 'T',
  ShortBytes = 'C',
  Bytes = 'B',
  LongBytes = 0x8e,
  ByteArray = 0x96,
  EmptyTuple = ')',
  Tuple1 = 0x85,
  Tuple2 = 0x86,
  Tuple3 = 0x87,
  Tuple = 't',
  EmptyList = ']',
  Append = 'a',
  Appends = 'e',
  EmptySet = 0x8f,
  AddItems = 0x90,
  FrozenSet = 0x91,
  EmptyDict = '}',
  SetItem = 's',
  SetItems = 'u',
  ShortPut = 'q',
  Put = 'r',
  Memoize = 0x94,
  ShortGet = 'h',
  Get = 'j',
  Global = 'c',
  StackGlobal = 0x93,
  Reduce = 'R',
  NewObject = 0x81,
  Build = 'b',
  PersistentId = 'Q',
};

}  // namespace rush::io
