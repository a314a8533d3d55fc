#include "enclave/protocols/abd/uploads.h"

#include <gtest/gtest.h>

namespace stampede::abd {
namespace {

constexpr size_t kPiece = 1024;

Record piece_of(uint32_t client, uint32_t session, uint64_t number) {
  static const Bytes kBody(kPiece, 7);
  Record record{{{}, ClientId{client}}, {ClientMessage::kUploadPiece}};
  store_be(record.caller.session.data(), session);
  record.request.number = RequestNumber{number};
  record.request.body = {kBody};
  return record;
}

size_t bytes_taken(Uploads& uploads, uint32_t client, uint32_t session, uint32_t pieces) {
  const Bytes run = encode(UploadRun{RequestNumber{1}, pieces});
  Record record = piece_of(client, session, 1 + pieces);
  record.request.body = {run};
  return uploads.take(record).value_or(Bytes()).size();
}

TEST(RegisterUploads, LeftoversOfManyProcessesPushOutNoNewUpload) {
  Uploads uploads;
  uploads.keep(piece_of(2, 0, 1), 0);
  for (uint32_t session = 1; session <= 200; ++session) {
    for (uint64_t number = 1; number <= 100; ++number)
      uploads.keep(piece_of(1, session, number), session);
  }
  for (uint64_t number = 1; number <= 1000; ++number) uploads.keep(piece_of(1, 0, number), 300);
  EXPECT_EQ(bytes_taken(uploads, 1, 1, 100), 0);
  EXPECT_EQ(bytes_taken(uploads, 1, 0, 1000), 1000 * kPiece);
  EXPECT_EQ(bytes_taken(uploads, 1, 0, 1000), 0);
  EXPECT_EQ(bytes_taken(uploads, 2, 0, 1), kPiece);
  uploads.forget_unused_since(200);
  EXPECT_EQ(bytes_taken(uploads, 1, 199, 100), 0);
  EXPECT_EQ(bytes_taken(uploads, 1, 200, 100), 100 * kPiece);
}

TEST(RegisterUploads, OneProcessIsBoundedAndSoIsAnOperation) {
  Uploads uploads;
  uint32_t kept = 0;
  while (uploads.keep(piece_of(1, 0, kept + 1), 0)) ++kept;
  EXPECT_GE(kept * kPiece, kMaxOpenUploadBytes);
  EXPECT_LE(kept * kPiece, 2 * kMaxOpenUploadBytes);
  EXPECT_EQ(bytes_taken(uploads, 1, 0, kept), 0);
}

}  // namespace
}  // namespace stampede::abd
