#include "rewrite/edits.h"

namespace clsan::rewrite {

void Edits::wrap(Range span, const std::string& opening, const std::string& closing) {
  edits_[span.begin].opening.insert(0, opening);
  edits_[span.end].closing += closing;
}

void Edits::replace(Range span, const std::string& text) {
  Edit& edit = edits_[span.begin];
  edit.opening += text;
  edit.erased = std::max(edit.erased, span.size());
}

std::string Edits::applied_to(std::string_view original, Range span) const {
  std::string text;
  std::size_t done = span.begin;
  for (auto at = edits_.lower_bound(span.begin); at != edits_.end() && at->first <= span.end; ++at) {
    const auto& [offset, edit] = *at;
    if (offset < done) continue;
    text.append(original.substr(done, offset - done)).append(edit.closing).append(edit.opening);
    done = std::min(offset + edit.erased, span.end);
  }
  return text.append(original.substr(done, span.end - done));
}

}  // namespace clsan::rewrite
