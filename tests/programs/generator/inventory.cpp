// The beginning and the end of blocks and memory objects.
#include <algorithm>

#include "generator/program.h"

namespace {

constexpr size_t kWidestImage = 2048;
constexpr size_t kTallestImage = 300;

struct Destructor {
  Allocation host;
  std::promise<void> ran;

  static void run(cl_mem, void* data) {
    const std::unique_ptr<Destructor> self(static_cast<Destructor*>(data));
    self->host = {};
    self->ran.set_value();
  }
};

}  // namespace

Area& Program::add_block(size_t size) { return add_block(size, Allocation::make(dice_, size)); }

Area& Program::add_block(size_t size, const Allocation& allocation) {
  Area& block = all_areas_.emplace_back();
  block.name = "block " + std::to_string(all_areas_.size());
  block.on_host = true;
  block.expected = dice_.bytes(size);
  block.real = allocation.bytes.get();
  block.usable = Footprint::range(0, size);
  block.allocation = allocation;
  std::ranges::copy(block.expected, block.real);
  report::trace(block.name + ": " + std::to_string(size) + " bytes" + (allocation.on_heap ? " on the heap" : ""));
  areas_.push_back(&block);
  return block;
}

void Program::free_block(Area& block) {
  std::erase(areas_, &block);
  const Window whole{&block, 0, block.usable.width()};
  if (dice_.one_in(4) && schedule_->can_delegate()) {
    const auto check_and_free = [check = Touch::plan(whole.access(false), dice_), &block] {
      check.run(block.real);
      block.allocation = {};
    };
    return schedule_->delegate(whole.access(true), "check and free " + block.name, check_and_free);
  }
  check_all_of(block);
  schedule_->await(whole.access(true));
  report::trace("free " + block.name);
  block.allocation = {};
}

void Program::add_object() {
  size_t width = dice_.size();
  size_t rows = 0;
  if (dice_.one_in(4) && cl_.has(Feature::images) && !objects_.empty()) {
    const size_t pixels = (width + kPixel - 1) / kPixel;
    const size_t columns = dice_.length(std::min(pixels, kWidestImage));
    rows = std::min(pixels / columns, kTallestImage);
    width = columns * kPixel;
  }
  constexpr cl_mem_flags kFlags[] = {0,
                                     CL_MEM_COPY_HOST_PTR,
                                     CL_MEM_ALLOC_HOST_PTR,
                                     CL_MEM_ALLOC_HOST_PTR | CL_MEM_COPY_HOST_PTR,
                                     CL_MEM_USE_HOST_PTR,
                                     CL_MEM_USE_HOST_PTR};
  cl_mem_flags flags = dice_.pick(kFlags);
  if (!cl_.has(Feature::host_pointers)) flags &= ~CL_MEM_USE_HOST_PTR;
  const bool has_pointer = flags & (CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR);

  const Footprint packed = Footprint::rows(0, width, std::max<size_t>(rows, 1), width);
  const size_t gap = rows && dice_.one_in(2) ? dice_.between(1, 16) * kPixel : 0;
  const Footprint laid_out = Footprint::rows(0, width, packed.row_count(), width + gap);
  Storage& storage = all_storages_.emplace_back();
  storage.name = (rows ? "image " : "buffer ") + std::to_string(all_storages_.size());
  storage.expected = dice_.bytes(packed.end());
  Allocation host;
  if (has_pointer) {
    host = Allocation::make(dice_, laid_out.slice_pitch, rows ? kPixel : 1);
    copy_rows(storage.expected.data(), packed, host.bytes.get(), laid_out);
  }
  if (flags & CL_MEM_USE_HOST_PTR) {
    storage.host = host.bytes.get();
    storage.host_row_pitch = laid_out.row_pitch;
  }

  report::trace(storage.name + ": " + laid_out.text() + (flags & CL_MEM_USE_HOST_PTR ? ", uses a host pointer" : "") +
                (flags & CL_MEM_ALLOC_HOST_PTR ? ", allocates host memory" : "") +
                (flags & CL_MEM_COPY_HOST_PTR ? ", copies a host pointer" : ""));
  const cl_image_format format{CL_RGBA, CL_UNSIGNED_INT8};
  const cl_image_desc shape{.image_type = CL_MEM_OBJECT_IMAGE2D,
                            .image_width = width / kPixel,
                            .image_height = rows,
                            .image_row_pitch = has_pointer ? laid_out.row_pitch : 0};
  cl_int status = CL_SUCCESS;
  cl_mem handle = rows ? clCreateImage(cl_.context, flags, &format, &shape, host.bytes.get(), &status)
                       : clCreateBuffer(cl_.context, flags, width, host.bytes.get(), &status);
  report::check(status, "creating " + storage.name);
  if (storage.host || dice_.one_in(3)) {
    auto* const destructor = new Destructor{storage.host ? host : Allocation()};
    destructors_.push_back(destructor->ran.get_future());
    CHECK_CL(clSetMemObjectDestructorCallback(handle, Destructor::run, destructor));
  }
  Object& object = all_objects_.emplace_back(Object{handle, &storage, Footprint::range(0, packed.end()), rows});
  objects_.push_back(&object);
  if (!has_pointer) schedule_->enqueue(fill(object, packed));
}

void Program::add_sub_buffer() {
  Object* const parent = some_object(Kind::buffer);
  if (!parent || parent->is_sub_buffer || !cl_.has(Feature::sub_buffers)) return;
  const size_t offset = dice_.offset(parent->size() - 1) / cl_.sub_buffer_alignment * cl_.sub_buffer_alignment;
  const cl_buffer_region region{offset, dice_.length(parent->size() - offset)};
  if (region.size == parent->size() && !cl_.has(Feature::whole_sub_buffers)) return;
  const Footprint extent = Footprint::range(offset, region.size);
  report::trace("sub-buffer " + parent->storage->name + extent.text());
  cl_int status = CL_SUCCESS;
  cl_mem handle = clCreateSubBuffer(parent->handle, 0, CL_BUFFER_CREATE_TYPE_REGION, &region, &status);
  report::check(status, "clCreateSubBuffer");
  objects_.push_back(&all_objects_.emplace_back(Object{handle, parent->storage, extent, 0, true}));
}

// All its bytes go to a new block, to be checked there, and the release does not wait for that read.
void Program::release(Storage& storage) {
  for (Area* area : maps_of(storage)) unmap(*area);
  std::vector<Object*> family;
  std::ranges::copy_if(objects_, std::back_inserter(family), [&](Object* o) { return o->storage == &storage; });
  Object& root = *family.front();
  Area& block = add_block(root.size(), Allocation::make(dice_, root.size(), kPixel));
  if (root.is_image()) {
    const Footprint all = Footprint::rows(0, root.row_pitch(), root.rows, root.row_pitch());
    schedule_->enqueue(image_transfer(true, root, all, block, all));
  } else {
    schedule_->enqueue(range_transfer(true, root, 0, {&block, 0, root.size()}));
  }
  if (dice_.one_in(2)) std::ranges::reverse(family);
  report::trace("release " + storage.name);
  for (Object* object : family) {
    CHECK_CL(clReleaseMemObject(object->handle));
    std::erase(objects_, object);
  }
}
