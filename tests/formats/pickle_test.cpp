#include "formats/pickle.h"

#include "support/support.h"

namespace backstay {
namespace {

using namespace std::string_literals;
using testing::HasSubstr;

std::string refusal(const std::string& bytes) {
  const auto pickle = parse_pickle(bytes);
  return pickle ? "accepted" : pickle.error().message;
}

std::string repeated(const std::string& text, int times) {
  std::string all;
  for (int i = 0; i < times; ++i) all += text;
  return all;
}

// CPython's pickles of {"n": [1, 300, -5, 2**40], "t": (None, True), "f": 0.5, "a": s, "b": s}, s being
// ["x"].
TEST(Pickle, ReadsPlainDataOfProtocolsTwoToFive) {
  for (
      const std::string& bytes : {
          "\200\002}q\000(X\001\000\000\000nq\001]q\002(K\001M,\001J\373\377\377\377\212\006\000\000\000\000\000\001eX\001\000\000\000tq\003N\210\206q\004X\001\000\000\000fq\005G\077\340\000\000\000\000\000\000X\001\000\000\000aq\006]q\007X\001\000\000\000xq\010aX\001\000\000\000bq\011h\007u."s,
          "\200\004\225E\000\000\000\000\000\000\000}\224(\214\001n\224]\224(K\001M,\001J\373\377\377\377\212\006\000\000\000\000\000\001e\214\001t\224N\210\206\224\214\001f\224G\077\340\000\000\000\000\000\000\214\001a\224]\224\214\001x\224a\214\001b\224h\007u."s,
          "\200\005\225E\000\000\000\000\000\000\000}\224(\214\001n\224]\224(K\001M,\001J\373\377\377\377\212\006\000\000\000\000\000\001e\214\001t\224N\210\206\224\214\001f\224G\077\340\000\000\000\000\000\000\214\001a\224]\224\214\001x\224a\214\001b\224h\007u."s,
      }) {
    const auto pickle = parse_pickle(bytes);
    ASSERT_TRUE(pickle) << pickle.error().message;
    const PickleValue& root = *pickle->root;
    std::vector<std::int64_t> numbers;
    for (const PickleValue* item : root["n"].items) numbers.push_back(item->integer);
    EXPECT_THAT(numbers, testing::ElementsAre(1, 300, -5, 1LL << 40));
    EXPECT_EQ(root["t"].items.at(0)->kind, PickleValue::Kind::kNone);
    EXPECT_EQ(root["t"].items.at(1)->integer, 1);
    EXPECT_EQ(root["f"].real, 0.5);
    EXPECT_EQ(&root["a"], &root["b"]);
    EXPECT_EQ(root["b"].items.at(0)->text, "x");
    EXPECT_EQ(root["missing"]["too"].kind, PickleValue::Kind::kNone);
    for (std::size_t size = 3; size < bytes.size(); ++size)
      EXPECT_EQ(refusal(bytes.substr(0, size)), "the pickle is truncated");
  }
}

TEST(Pickle, RefusesByNameWhatImportsOrCalls) {
  EXPECT_THAT(refusal("\x80\x02"
                      "cbuiltins\nprint\n)R."),
              HasSubstr("import or call code (GLOBAL at byte 2)"));
  for (const auto& [opcode, name] : {std::pair{'\x93', "STACK_GLOBAL"},
                                     {'R', "REDUCE"},
                                     {'b', "BUILD"},
                                     {'i', "INST"},
                                     {'o', "OBJ"},
                                     {'\x81', "NEWOBJ"},
                                     {'\x82', "EXT1"},
                                     {'Q', "BINPERSID"}}) {
    EXPECT_THAT(refusal("\x80\x04NN"s + opcode + '.'), HasSubstr(name));
  }
}

TEST(Pickle, RefusesDamage) {
  for (const std::string& body :
       {"."s, "NN."s, "a."s, "]e."s, "}(Nu."s, "NNa."s, "h\x01."s, "Nr\xff\xff\xff\x7f."s, "(N."s, "N(0t."s})
    EXPECT_THAT(refusal("\x80\x02" + body), HasSubstr("damaged")) << body;
  EXPECT_THAT(refusal("\x80\x04\x8d\xff\xff\xff\xff\xff\xff\xff\xff."), HasSubstr("truncated"));
}

TEST(Pickle, IsStrictAboutFramesAndTextWhenInert) {
  const auto is_read = [](char frame, const std::string& text) {
    return parse_pickle_inertly("\x80\x04\x95"s + frame + std::string(7, '\0') + "\x8c\x03" + text + ".N")
        .has_value();
  };
  EXPECT_TRUE(is_read(6, "abc"));
  EXPECT_TRUE(is_read(6, "\xed\xa0\x80"));
  EXPECT_FALSE(is_read(6, "ab\xe3"));
  for (const char frame : {'\4', '\7', '\x40'}) EXPECT_FALSE(is_read(frame, "abc"));
}

TEST(Pickle, BoundsDepthAndExpansion) {
  EXPECT_THAT(refusal("\x80\x02]q\0h\0a."s), HasSubstr("holds itself"));
  EXPECT_THAT(refusal("\x80\x02N" + repeated("\x85", 101) + '.'), HasSubstr("nested more than 100 deep"));
  // Each step doubles the tree.
  EXPECT_THAT(refusal("\x80\x02N" + repeated("q\0h\0\x86"s, 60) + '.'), HasSubstr("repeats expand"));
}

}  // namespace
}  // namespace backstay
