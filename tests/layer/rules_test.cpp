// For each rule that calls alone can break, a wrong program and a right one that differs in one place.
// fake::run_until_idle keeps two racing commands apart in time. It tells the program nothing, so the bug remains.

#include "tests/layer/checked.h"

namespace {

constexpr size_t kHalf = 16384;

TEST(CommandRace, TwoQueuesNeedAnEvent) {
  expect_only_when_wrong("error: command-race", [](Rig& rig, bool wrong) {
    cl_mem buffer = rig.buffer(1);
    cl_event filled = rig.start_fill(rig.other_queue, buffer, 2);
    if (wrong) fake::run_until_idle();
    rig.start_read(rig.queue, buffer, rig.host(0), kSize, wrong ? Events{} : Events{filled});
  });
}

TEST(CommandRace, AMarkerIsNoBarrier) {
  expect_only_when_wrong("error: command-race", [](Rig& rig, bool wrong) {
    cl_command_queue queue = rig.add_queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    cl_mem buffer = rig.buffer(1);
    rig.start_fill(queue, buffer, 2);
    EXPECT_CL((wrong ? rig.cl.clEnqueueMarkerWithWaitList : rig.cl.clEnqueueBarrierWithWaitList)(queue, NO_EVENTS));
    if (wrong) fake::run_until_idle();
    rig.start_fill(queue, buffer, 3);
  });
}

TEST(CommandRace, SubBuffersRaceWhereTheyOverlap) {
  expect_only_when_wrong("error: command-race", [](Rig& rig, bool wrong) {
    cl_mem parent = rig.buffer(1);
    rig.start_fill(rig.queue, rig.sub_buffer(parent, 0, wrong ? kHalf + 1 : kHalf), 2, wrong ? kHalf + 1 : kHalf);
    if (wrong) fake::run_until_idle();
    rig.start_fill(rig.other_queue, rig.sub_buffer(parent, kHalf, kHalf), 3, kHalf);
  });
}

TEST(CommandRace, TheHostMustWaitBeforeItSetsTheUserEvent) {
  expect_only_when_wrong("error: command-race", [](Rig& rig, bool wrong) {
    cl_mem buffer = rig.buffer(1);
    cl_event gate = rig.user_event();
    cl_event first = rig.start_fill(rig.queue, buffer, 2);
    rig.start_fill(rig.other_queue, buffer, 3, kSize, {gate});
    if (wrong) {
      fake::run_until_idle();
    } else {
      EXPECT_CL(rig.wait(first));
    }
    EXPECT_CL(rig.cl.clSetUserEventStatus(gate, CL_COMPLETE));
  });
}

TEST(HostRangeRace, TwoReadsShareOneByte) {
  expect_only_when_wrong("error: host-range-race", [](Rig& rig, bool wrong) {
    Byte* results = rig.host(0, 2 * kSize);
    rig.start_read(rig.queue, rig.buffer(1), results);
    if (wrong) fake::run_until_idle();
    rig.start_read(rig.other_queue, rig.buffer(2), results + kSize - (wrong ? 1 : 0));
  });
}

TEST(UninitializedRead, ANewBufferHasNoContents) {
  expect_only_when_wrong("warning: uninitialized-read", [](Rig& rig, bool wrong) {
    cl_mem buffer = rig.buffer_with(CL_MEM_READ_WRITE, nullptr);
    if (!wrong) rig.start_fill(rig.queue, buffer, 1);
    rig.contents(buffer);
  });
}

TEST(CommandOnMapped, OnlyAMapForReadingAllowsARead) {
  expect_only_when_wrong("error: command-on-mapped", [](Rig& rig, bool wrong) {
    cl_mem buffer = rig.buffer(1);
    Byte* view = rig.map(buffer, wrong ? CL_MAP_WRITE : CL_MAP_READ);
    rig.contents(buffer);
    rig.start_unmap(buffer, view);
  });
}

TEST(CommandOnMapped, AnotherQueueMustFollowTheUnmap) {
  expect_only_when_wrong("error: command-on-mapped", [](Rig& rig, bool wrong) {
    cl_mem buffer = rig.buffer(1);
    cl_event unmapped = rig.start_unmap(buffer, rig.map(buffer, CL_MAP_WRITE));
    if (wrong) fake::run_until_idle();
    rig.start_fill(rig.other_queue, buffer, 2, kSize, wrong ? Events{} : Events{unmapped});
  });
}

TEST(MapOverlap, TwoMapsForWritingShareOneByte) {
  expect_only_when_wrong("error: map-overlap", [](Rig& rig, bool wrong) {
    cl_mem buffer = rig.buffer(1);
    Byte* low = rig.map(buffer, CL_MAP_WRITE, 0, wrong ? kHalf + 1 : kHalf);
    Byte* high = rig.map(buffer, CL_MAP_WRITE, kHalf, kHalf);
    rig.start_unmap(buffer, low);
    rig.start_unmap(buffer, high);
  });
}

TEST(UnmapBadPointer, ThePointerIsInsideTheMap) {
  expect_only_when_wrong("error: unmap-bad-pointer", [](Rig& rig, bool wrong) {
    cl_mem buffer = rig.buffer(1);
    Byte* view = rig.map(buffer, CL_MAP_READ);
    if (wrong) {
      EXPECT_EQ(rig.cl.clEnqueueUnmapMemObject(rig.queue, buffer, view + 1, NO_EVENTS), CL_INVALID_VALUE);
    }
    rig.start_unmap(buffer, view);
  });
}

TEST(ReleaseWhileMapped, TheUnmapIsMissing) {
  expect_only_when_wrong("warning: release-while-mapped", [](Rig& rig, bool wrong) {
    cl_mem buffer = rig.buffer(1);
    Byte* view = rig.map(buffer, CL_MAP_READ);
    if (!wrong) rig.start_unmap(buffer, view);
    rig.release(buffer);
  });
}

TEST(UseAfterUnmap, TheUnmapMustFollowATransferFromTheMap) {
  expect_only_when_wrong("error: use-after-unmap", [](Rig& rig, bool wrong) {
    cl_mem staging = rig.buffer(1);
    Byte* view = rig.map(staging, CL_MAP_READ);
    rig.start_write(wrong ? rig.other_queue : rig.queue, rig.buffer(2), view);
    if (wrong) fake::run_until_idle();
    rig.start_unmap(staging, view);
  });
}

TEST(MapReadOnlyWrite, AReadStoresToTheMap) {
  expect_only_when_wrong("error: map-read-only-write", [](Rig& rig, bool wrong) {
    cl_mem staging = rig.buffer(1);
    Byte* view = rig.map(staging, wrong ? CL_MAP_READ : CL_MAP_WRITE);
    rig.start_read(rig.queue, rig.buffer(2), view);
    rig.start_unmap(staging, view);
  });
}

TEST(InPlaceTransferConflict, EvenAnotherReaderMustEndFirst) {
  expect_only_when_wrong("error: in-place-transfer-conflict", [](Rig& rig, bool wrong) {
    Byte* storage = rig.host(1);
    cl_mem buffer = rig.buffer_with(CL_MEM_USE_HOST_PTR, storage);
    rig.start_read(wrong ? rig.other_queue : rig.queue, buffer, rig.host(0));
    rig.start_read(rig.queue, buffer, storage);
  });
}

TEST(TransferOverlapsHostPtr, TheReadIsOffByOne) {
  expect_only_when_wrong("error: transfer-overlaps-host-ptr", [](Rig& rig, bool wrong) {
    Byte* storage = rig.host(1);
    rig.start_read(rig.queue, rig.buffer_with(CL_MEM_USE_HOST_PTR, storage), storage + (wrong ? 1 : 0), kHalf);
  });
}

TEST(HostPtrOverlap, TwoBuffersShareOneByte) {
  expect_only_when_wrong("error: host-ptr-overlap", [](Rig& rig, bool wrong) {
    Byte* storage = rig.host(1, 2 * kSize);
    cl_mem low = rig.buffer_with(CL_MEM_USE_HOST_PTR, storage);
    cl_mem high = rig.buffer_with(CL_MEM_USE_HOST_PTR, storage + kSize - (wrong ? 1 : 0));
    rig.start_fill(rig.queue, low, 2);
    rig.start_fill(rig.queue, high, 3);
  });
}

TEST(ReleasedObjectUse, TheReleaseComesFirst) {
  expect_only_when_wrong("error: released-object-use", [](Rig& rig, bool wrong) {
    cl_mem buffer = rig.buffer(1);
    // Behind clsan's back, so that the driver survives the bug.
    EXPECT_CL(fake::dispatch().clRetainMemObject(buffer));
    if (wrong) rig.release(buffer);
    rig.start_fill(rig.queue, buffer, 2);
    if (!wrong) rig.release(buffer);
    EXPECT_CL(fake::dispatch().clReleaseMemObject(buffer));
  });
}

TEST(MissingFlush, TheAwaitedQueueWasNeverFlushed) {
  expect_only_when_wrong("warning: missing-flush", [](Rig& rig, bool wrong) {
    cl_mem buffer = rig.buffer(1);
    cl_event filled = rig.start_fill(rig.other_queue, buffer, 2);
    if (!wrong) {
      EXPECT_CL(rig.cl.clFlush(rig.other_queue));
    }
    EXPECT_CL(rig.wait(rig.start_fill(rig.queue, buffer, 3, kSize, {filled})));
  });
}

TEST(BlockingInCallback, AFinishBlocksAndAFlushDoesNot) {
  expect_only_when_wrong("warning: blocking-in-callback", [](Rig& rig, bool wrong) {
    rig.on_status(rig.start_fill(rig.queue, rig.buffer(1), 2), CL_COMPLETE,
                  [&](cl_int) { EXPECT_CL((wrong ? rig.cl.clFinish : rig.cl.clFlush)(rig.other_queue)); })
        .wait();
  });
}

TEST(UserEventNeverSet, ItIsReleasedFirst) {
  expect_only_when_wrong("error: user-event-never-set", [](Rig& rig, bool wrong) {
    cl_event gate = rig.cl.clCreateUserEvent(rig.context, nullptr);
    rig.start_fill(rig.queue, rig.buffer(1), 2, kSize, {gate});
    if (!wrong) {
      EXPECT_CL(rig.cl.clSetUserEventStatus(gate, CL_COMPLETE));
    }
    EXPECT_CL(rig.cl.clReleaseEvent(gate));
    // The fill keeps the event alive. Set behind clsan's back, it lets the test end.
    if (wrong) {
      EXPECT_CL(fake::dispatch().clSetUserEventStatus(gate, CL_COMPLETE));
    }
  });
}

TEST(WriteSourceModified, ASmallSourceChangesBeforeTheWait) {
  expect_only_when_wrong("error: write-source-modified", [](Rig& rig, bool wrong) {
    constexpr size_t kSmall = 100;
    Byte* source = rig.host(1, kSmall);
    cl_event written = rig.start_write(rig.queue, rig.buffer(2), source, kSmall);
    if (wrong) {
      fake::run_until_idle();
    } else {
      EXPECT_CL(rig.wait(written));
    }
    source[kSmall / 2] = 3;
  });
}

}  // namespace
