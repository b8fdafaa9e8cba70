// Watched memory that goes to the kernel. A guard would make the call fail with EFAULT, so each must still succeed.
#include <sys/socket.h>
#include <sys/uio.h>

#include "support/scenario.h"
#include "support/workout.h"

namespace {

constexpr ssize_t kChunk = 4 * kPage;

int file_of_sevens() {
  const int file = scratch_file();
  CHECK(pwrite(file, heap_ints(7), kBytes, 0) == kBytes);
  return file;
}

struct SocketPair {
  int ends[2] = {};

  SocketPair() { CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0); }
  int holding_sevens() const {
    CHECK(write(ends[0], heap_ints(7), kChunk) == kChunk);
    return ends[1];
  }
};

int* pending_destination(const Device& cl) {
  int* results = heap_ints(0);
  cl.start_read(cl.buffer(1), results);
  return results + kMiddle;
}

int* pending_source(const Device& cl) {
  int* frame = heap_ints(1);
  cl.start_write(cl.buffer(0), frame);
  return frame + kMiddle;
}

}  // namespace

SCENARIO(write_from_stale_map) {
  CHECK(write(scratch_file(), stale_map(cl), kChunk) == kChunk);  // error: use-after-unmap
}

SCENARIO(fread_into_stale_map) {
  CHECK(std::fread(stale_map(cl), 1, kBytes, fdopen(file_of_sevens(), "r")) == kBytes);  // error: use-after-unmap
}

SCENARIO(fwrite_from_pending_map) {
  int* mapped = cl.start_map(cl.buffer(1), CL_MAP_READ);
  CHECK(std::fwrite(mapped, 1, kBytes, std::tmpfile()) == kBytes);  // error: map-not-ready
}

SCENARIO(read_into_read_map) {
  CHECK(read(file_of_sevens(), cl.map(cl.buffer(1), CL_MAP_READ), kChunk) == kChunk);  // error: map-read-only-write
}

SCENARIO(write_runs_past_the_map) {
  int* mapped = cl.map(cl.buffer(1), CL_MAP_READ, {.bytes = kPage});
  CHECK(write(scratch_file(), mapped, kHalf) == kHalf);  // error: map-out-of-bounds
}

SCENARIO(pwrite_from_pending_read) {
  CHECK(pwrite(scratch_file(), pending_destination(cl), kChunk, 0) == kChunk);  // error: read-not-ready
}

SCENARIO(fwrite_from_pending_read) {
  CHECK(std::fwrite(pending_destination(cl), kChunk, 1, std::tmpfile()) == 1);  // error: read-not-ready
}

SCENARIO(fwrite_unlocked_from_pending_read) {
  CHECK(fwrite_unlocked(pending_destination(cl), kChunk, 1, std::tmpfile()) == 1);  // error: read-not-ready
}

SCENARIO(writev_from_pending_read) {
  const iovec parts[] = {{heap_ints(0), 16}, {pending_destination(cl), kChunk}};
  CHECK(writev(scratch_file(), parts, 2) == kChunk + 16);  // error: read-not-ready
}

SCENARIO(send_from_pending_read) {
  CHECK(send(SocketPair().ends[0], pending_destination(cl), kChunk, 0) == kChunk);  // error: read-not-ready
}

SCENARIO(sendto_from_pending_read) {
  const int socket = SocketPair().ends[0];
  CHECK(sendto(socket, pending_destination(cl), kChunk, 0, nullptr, 0) == kChunk);  // error: read-not-ready
}

SCENARIO(sendmsg_from_pending_read) {
  iovec part = {pending_destination(cl), kChunk};
  const msghdr message = {.msg_iov = &part, .msg_iovlen = 1};
  CHECK(sendmsg(SocketPair().ends[0], &message, 0) == kChunk);  // error: read-not-ready
}

SCENARIO(read_into_pending_source) {
  int* frame = pending_source(cl);
  CHECK(read(file_of_sevens(), frame, kChunk) == kChunk);  // error: write-source-modified
  CHECK(all_equal(frame, 7, kChunk / sizeof(int)));
}

SCENARIO(pread64_into_pending_source) {
  CHECK(pread64(file_of_sevens(), pending_source(cl), kChunk, 0) == kChunk);  // error: write-source-modified
}

SCENARIO(readv_into_pending_source) {
  const iovec part = {pending_source(cl), kChunk};
  CHECK(readv(file_of_sevens(), &part, 1) == kChunk);  // error: write-source-modified
}

SCENARIO(recv_into_pending_source) {
  CHECK(recv(SocketPair().holding_sevens(), pending_source(cl), kChunk, 0) == kChunk);  // error: write-source-modified
}

SCENARIO(recvmsg_into_pending_source) {
  iovec part = {pending_source(cl), kChunk};
  msghdr message = {.msg_iov = &part, .msg_iovlen = 1};
  CHECK(recvmsg(SocketPair().holding_sevens(), &message, 0) == kChunk);  // error: write-source-modified
}

SCENARIO(write_from_stale_host_memory) {
  int* host = heap_ints(0);
  cl.start_fill(cl.buffer_over(host), 1);
  cl.finish();
  CHECK(write(scratch_file(), host, kBytes) == kBytes);  // error: host-ptr-stale-read
}

SCENARIO(read_into_unmapped_svm) {
  CHECK(read(file_of_sevens(), cl.svm(), kBytes) == kBytes);  // error: svm-not-mapped
}

SCENARIO(pending_source_is_saved_to_a_file) {
  const int file = scratch_file();
  CHECK(write(file, pending_source(cl), kChunk) == kChunk);
  int* saved = heap_ints(0);
  CHECK(pread(file, saved, kChunk, 0) == kChunk && all_equal(saved, 1, kChunk / sizeof(int)));
}

SCENARIO(file_is_read_into_storage_before_an_in_place_write, unpinned) {
  int* host = host_ints(cl, 0);
  cl_mem buffer = cl.buffer_over(host);
  std::FILE* stream = fdopen(file_of_sevens(), "r");
  cl.start_fill(buffer, 1);
  cl.finish();
  CHECK(std::fread(host, 1, kBytes, stream) == kBytes);
  cl.write(buffer, host);
  CHECK(cl.holds(buffer, 7));
}

SCENARIO(file_is_read_beside_a_pending_read) {
  int* ints = heap_ints(0);
  cl.start_read(cl.buffer(1), ints, {.bytes = kHalf + 4});
  CHECK(read(file_of_sevens(), ints + kMiddle + 1, kHalf - 4) == kHalf - 4);
  cl.finish();
  CHECK(all_equal(ints, 1, kMiddle + 1) && all_equal(ints + kMiddle + 1, 7, kMiddle - 1));
}

SCENARIO(file_is_copied_through_maps) {
  cl_mem buffer = cl.blank_buffer();
  int* in = cl.map(buffer, CL_MAP_WRITE_INVALIDATE_REGION);
  CHECK(read(file_of_sevens(), in, kBytes) == kBytes);
  cl.start_unmap(buffer, in);
  int* out = cl.map(buffer, CL_MAP_READ);
  CHECK(write(scratch_file(), out, kBytes) == kBytes && all_equal(out, 7));
  cl.start_unmap(buffer, out);
}
