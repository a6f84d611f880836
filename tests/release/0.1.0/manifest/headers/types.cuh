struct alignas(64) TensorMap {
  char bytes[128];
};

struct Arguments {
  const void* q;
  float* o;
  int seqlen_q;
};
