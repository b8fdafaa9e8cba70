#pragma once

#include <map>

#include "layer/driver/private_event.h"
#include "layer/watching/resources.h"
#include "watch/shadow.h"

namespace clsan::layer {

// The data of a read or map, which the driver puts in a shadow and clsan owes to the program.
struct Delivery {
  enum class State : std::uint8_t { due, delivered, dropped };

  model::CommandPtr command;
  std::shared_ptr<watch::Shadow> shadow;
  std::vector<Guard> guards;
  PrivateEventPtr event;  // the command's, once the driver has accepted it
  State state = State::due;
  bool exposed = false;
  bool hurried = false;
  std::size_t copied_bytes = 0;
  std::shared_ptr<const model::Command> held;  // the latest command that waits for it
  std::optional<std::uint64_t> looked;  // the driver's checksum when the program may have taken the data for final
};
using DeliveryPtr = std::shared_ptr<Delivery>;

// What may be used of a delivery without the lock.
struct DueData {
  DeliveryPtr delivery;
  PrivateEventPtr event;
};

// Makes each delivery exactly once, after the driver is done and before anything that follows the command looks.
// Deliveries that are due never overlap.
class Deliveries {
 public:
  DeliveryPtr add(model::Command& command, std::shared_ptr<watch::Shadow> shadow, std::vector<Guard> guards);
  void accepted(const DeliveryPtr& delivery, PrivateEventPtr event);

  bool empty() const { return due_.empty(); }
  bool any_in(Range bytes) const;
  std::size_t copied_bytes() const { return copied_bytes_; }

  // The program's addresses are about to be used: they get the bytes as they stand, and the delivery stays due.
  void expose(Range bytes);
  // The same, where the program may go on as if the command were over. What it stores from now on is overwritten only
  // if the driver does bring other bytes.
  void expose_as_final(Range bytes);
  // The memory stops being the program's.
  void drop(Range bytes);

  // Adds those in `bytes` that must be made before `command` starts.
  void needed_by(const model::Command& command, const Footprint& bytes, std::vector<DueData>& out) const;
  // Those that are over once `nodes` are.
  std::vector<DueData> behind(const model::Nodes& nodes) const;

  // Something that clsan will not see may rely on it, so it is to be made as soon as the driver is done.
  void hurry(const DeliveryPtr& delivery);
  std::vector<DueData> hurry_all();
  bool any_hurried() const { return !hurried_.empty(); }
  std::vector<DueData> take_hurried() { return std::exchange(hurried_, {}); }

  // The driver is done with the command. Does nothing the second time.
  void make(Delivery& delivery, bool succeeded);
  // The driver's side is gone, or about to be.
  void cancel(Delivery& delivery);

  void verify_all() const;

 private:
  template <class Visit>
  void for_each_in(Range bytes, Visit visit) const;
  static void expose(Delivery& delivery);

  std::map<std::uintptr_t, DeliveryPtr> due_;  // by the end of their bytes
  std::unordered_map<const model::Node*, DeliveryPtr> by_command_;
  std::vector<DueData> hurried_;
  std::size_t copied_bytes_ = 0;
};

}  // namespace clsan::layer
