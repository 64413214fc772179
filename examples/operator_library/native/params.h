#pragma once

// native/ stands for the sources that the vendor's own build compiles. Bazel does not see them, so
// steps name them in `covers`.

struct AddParam {
  float alpha = 1;
};

struct MultiplyParam {
  float scale = 1;
};

struct AllReduceParam {
  int device_count = 1;
};

struct LinearParam {
  AllReduceParam reduce;
  bool has_bias = false;
};
