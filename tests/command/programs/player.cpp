// Runs the features that its arguments name. Each has a bug of its own, and all use the same wrappers.

#include <string>

#include "samples.h"

void play_video(const Example& cl) {
  Samples frame(cl);
  frame.download();
  show(frame.middle());  // video
}

void play_audio(const Example& cl) {
  Samples sound(cl);
  sound.download();
  show(sound.middle() / 2);  // audio
}

void seek(const Example& cl) {
  Samples(cl).download(kBytes);      // past the end
  Samples(cl).download(2 * kBytes);  // far past the end
}

void mix(const Example& cl) {
  const auto download = [](Samples& track) { track.download(); };
  const auto play = [](Samples& track) { show(track.middle()); };
  Samples left(cl);
  Samples right(cl);
  download(left);
  play(left);  // left track
  download(right);
  play(right);  // right track
}

int main(int count, char** words) {
  const Example cl;
  for (int i = 1; i < count; ++i) {
    const std::string feature = words[i];
    if (feature == "video") play_video(cl);
    if (feature == "audio") play_audio(cl);
    if (feature == "seek") seek(cl);
    if (feature == "mix") mix(cl);
  }
}
