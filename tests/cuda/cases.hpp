#pragma once

// What the CUDA kernels are verified on, with normal and sharp inputs. A new feature or parameter
// needs one more line here.

#include <string_view>
#include <vector>

namespace fmha::test {

struct KernelCase {
  std::string_view shape;
  std::string_view family;  ///< Its folder, and it must run the case. Empty: each that supports it.
  std::string_view config;  ///< The family completes it.
  bool gpu_only = false;    ///< Too slow to emulate.
};

// clang-format off
[[nodiscard]] inline std::vector<KernelCase> kernel_cases() {
  return {
      {"heads=1,seqlen_q=1,seqlen_k=1,head_dim=64"},
      {"batch=2,heads=2,seqlen_q=129,seqlen_k=257,head_dim=64"},
      {"batch=3,heads=4,kv_heads=2,seqlen_q=17,seqlen_k=63,head_dim=64,layout=bshd,scale=0.3"},
      {"batch=2,heads=8,kv_heads=1,seqlen_q=1,seqlen_k=301,head_dim=128,dtype=bf16"},
      {"heads=3,kv_heads=1,seqlen_q=191,seqlen_k=130,head_dim=128,dtype=bf16,layout=bshd"},
      {"heads=5,seqlen_q=263,head_dim=128,mask=causal"},
      {"batch=2,heads=6,kv_heads=2,seqlen_q=3,seqlen_k=515,head_dim=128,mask=causal,layout=bshd"},
      {"heads=2,kv_heads=1,seqlen_q=70,seqlen_k=333,head_dim=64,dtype=bf16,mask=causal"},
      {"heads=2,seqlen_q=300,seqlen_k=77,head_dim=64,dtype=bf16,mask=causal"},
      {"heads=2,seqlen_q=150,seqlen_k=290,head_dim=64,dtype=bf16,mask=causal_top_left"},
      {"heads=2,kv_heads=1,seqlen_q=290,seqlen_k=150,head_dim=128,mask=causal_top_left"},

      {"heads=2,kv_heads=1,seqlen_q=70,seqlen_k=150,head_dim=192,head_dim_v=128,mask=causal,dtype=bf16"},
      {"heads=1,seqlen_q=65,seqlen_k=170,head_dim=256,softcap=200,lse=true"},
      {"heads=2,kv_heads=1,seqlens_q=[5 0 70 9],seqlens_k=[200 7 33 0],head_dim=72,mask=causal,window=50,softcap=20,sinks=true,lse=true,page_size=16,layout=bshd"},
      {"heads=3,kv_heads=1,seqlen_q=1,seqlens_k=[130 1 61],head_dim=8,head_dim_v=24,page_size=1"},
      {"heads=2,kv_heads=1,seqlen_q=9,seqlen_k=900,head_dim=64,scale=1.5,lse=true"},
      {"heads=4,kv_heads=2,seqlen_q=140,seqlen_k=200,head_dim=64,window=30,window_right=45,alibi=true"},
      {"heads=6,kv_heads=2,seqlens_q=[3 9],seqlens_k=[150 4],head_dim=64,window_right=2,alibi=true,softcap=30,lse=true"},
      {"heads=7,kv_heads=1,seqlens_q=[1 0 16 4],seqlens_k=[300 9 0 77],head_dim=128,mask=causal,layout=thd,lse=true,sinks=true"},
      {"batch=3,heads=5,kv_heads=1,seqlen_q=2,seqlen_k=140,head_dim=64,layout=thd,page_size=1,alibi=true"},

      {"batch=2,heads=4,kv_heads=2,seqlen_q=3,seqlen_k=333,head_dim=128,dtype=bf16,kv_dtype=fp8,mask=causal,page_size=16,lse=true"},
      {"heads=6,kv_heads=2,seqlens_q=[70 2],seqlens_k=[150 90],head_dim=80,head_dim_v=48,kv_dtype=fp8,mask=causal,window=60,softcap=20,alibi=true,sinks=true"},
      {"heads=2,kv_heads=1,seqlen_q=140,seqlens_k=[200 31],head_dim=128,dtype=fp8,mask=causal,layout=bshd,lse=true"},
      {"heads=3,kv_heads=1,seqlens_q=[5 0 30],seqlens_k=[170 3 66],head_dim=48,head_dim_v=64,dtype=fp8,softcap=30,layout=thd,page_size=3"},
      {"heads=3,kv_heads=1,seqlen_q=9,seqlen_k=140,head_dim=256,head_dim_v=208,dtype=bf16,kv_dtype=fp8"},
      {"heads=3,kv_heads=1,seqlen_q=9,seqlen_k=140,head_dim=192,head_dim_v=128,dtype=fp8,shared_kv=true"},
      {"heads=3,kv_heads=1,seqlen_q=2,seqlen_k=140,head_dim=96,head_dim_v=64,shared_kv=true"},

      {"heads=1,seqlen_q=300,seqlen_k=310,head_dim=64,mask=causal,window=40,sinks=true", "hopper", "tile_m=256,tile_n=32,stages=2"},
      {"heads=7,seqlen_q=100,seqlen_k=410,head_dim=64,mask=causal", "hopper", "tile_m=64,tile_n=48,occupancy=2,stages=2"},
      // Masked jobs that go head by head: on the emulator, and on a GPU.
      {"batch=3,heads=3,seqlen_q=131,seqlen_k=200,head_dim=64,mask=causal,lse=true", "hopper", "tile_m=64,tile_n=32,splits=2"},
      {"batch=13,heads=12,seqlen_q=100,seqlen_k=956,head_dim=128,mask=causal,lse=true", "hopper", "tile_m=64,splits=2", true},
      {"batch=23,heads=12,seqlen_q=367,head_dim=256,mask=causal,dtype=bf16", "hopper", "", true},
      {"heads=2,seqlen_q=401,head_dim=64,mask=causal", "hopper", "tile_m=192,tile_n=32,stages=3"},
      {"heads=4,seqlen_q=130,seqlen_k=360,head_dim=128", "hopper", "tile_m=128,tile_n=112,q_registers=1"},
      {"heads=1,seqlen_q=270,seqlen_k=530,head_dim=64,dtype=bf16", "hopper", "tile_m=128,tile_n=192"},
      {"heads=32,kv_heads=1,seqlen_q=11,seqlen_k=140,head_dim=64,mask=causal,sinks=true,lse=true", "hopper", "tile_n=64"},
      {"batch=2,heads=12,kv_heads=1,seqlen_q=37,seqlen_k=150,head_dim=64,mask=causal,window=70,layout=bshd", "hopper", "tile_m=192,tile_n=32"},
      {"heads=1,seqlen_q=100,seqlen_k=700,head_dim=128,lse=true", "hopper", "splits=3"},
      {"heads=5,seqlen_q=70,seqlen_k=333,head_dim=64,mask=causal,sinks=true", "hopper", "tile_n=32,splits=2"},
      {"heads=2,kv_heads=1,seqlen_q=30,seqlen_k=40,head_dim=72,dtype=bf16", "hopper", "tile_m=64,tile_n=32,occupancy=2,splits=6"},
      {"heads=2,kv_heads=1,seqlens_q=[60 9],seqlens_k=[290 20],head_dim=64,mask=causal,window=150,page_size=16,lse=true", "hopper", "tile_n=32,splits=2"},
      {"heads=1,seqlen_q=200,seqlen_k=317,head_dim=64,mask=causal,window=100,page_size=32", "hopper", "tile_m=192,tile_n=32,stages=2"},
      // Heads that leave a consumer's last rows unused, and start its warps within a position.
      {"batch=2,heads=14,kv_heads=2,seqlen_q=41,seqlen_k=150,head_dim=72,mask=causal,sinks=true,lse=true,alibi=true", "hopper", "tile_m=128,tile_n=32,splits=1"},
      {"heads=3,kv_heads=1,seqlens_q=[100 9 0],seqlens_k=[290 20 5],head_dim=64,mask=causal,window=50,page_size=16,lse=true,layout=bshd", "hopper", "tile_m=192,tile_n=32,splits=1"},
      {"heads=48,kv_heads=1,seqlen_q=2,seqlen_k=200,head_dim=128,dtype=fp8,mask=causal_top_left,lse=true", "hopper", "tile_m=128,splits=2"},
      {"heads=5,kv_heads=1,seqlen_q=130,seqlen_k=2100,head_dim=32,head_dim_v=128,dtype=fp8,mask=causal", "hopper", "tile_m=128,splits=1"},
      {"heads=32,kv_heads=1,seqlen_q=1,seqlen_k=90,head_dim=64,lse=true", "hopper", "tile_m=64,occupancy=2"},
      // Parts that a second kernel merges. Only a GPU has blocks enough for 4 and 8 ways.
      {"heads=7,kv_heads=1,seqlen_q=11,seqlen_k=500,head_dim=72,mask=causal,sinks=true,lse=true", "hopper", "tile_m=128,tile_n=32,splits=11"},
      {"heads=2,kv_heads=1,seqlens_q=[30 1 0 7],seqlens_k=[290 20 9 100],head_dim=256,kv_dtype=fp8,dtype=bf16,mask=causal,window=150,lse=true,layout=bshd", "hopper", "tile_m=64,tile_n=32,splits=6"},
      {"heads=1,seqlen_q=50,seqlen_k=900,head_dim=64,scale=1.5,lse=true", "hopper", "tile_m=64,tile_n=32,occupancy=2,splits=24"},
      {"heads=14,kv_heads=2,seqlen_q=8,seqlen_k=9001,head_dim=128,mask=causal,sinks=true,lse=true", "hopper", "tile_m=64,splits=61", true},
      // Scores of standard deviation 12 and 32, which outgrow the softmax's offset again and again.
      {"heads=5,seqlen_q=60,seqlen_k=400,head_dim=64,scale=1.5,mask=causal", "hopper", "tile_m=64,tile_n=16,splits=1"},
      {"heads=2,seqlen_q=140,seqlen_k=300,head_dim=64,scale=4,dtype=bf16,mask=causal,window=200,lse=true", "hopper", "tile_n=32"},
      {"heads=2,seqlen_q=200,seqlen_k=330,head_dim=128,dtype=fp8,mask=causal", "hopper", "tile_m=192,tile_n=80,stages=2,q_registers=0"},
      {"heads=1,seqlen_q=70,seqlen_k=500,head_dim=64,dtype=fp8,scale=1.5", "hopper", "tile_n=16,splits=3"},
      // FP8 weights.
      {"heads=1,seqlen_q=130,seqlen_k=2200,head_dim=32,head_dim_v=128,dtype=fp8,scale=0.7,lse=true", "hopper", "splits=1"},
      {"heads=1,seqlen_q=200,seqlen_k=2300,head_dim=32,head_dim_v=80,dtype=fp8,mask=causal", "hopper", "tile_m=192,tile_n=96,splits=2"},
      {"heads=1,seqlens_q=[128 9],seqlens_k=[2317 50],head_dim=32,head_dim_v=96,dtype=fp8,mask=causal,window=2100,page_size=32", "hopper", "tile_n=64"},

      {"heads=3,kv_heads=1,seqlens_q=[100 1],seqlens_k=[500 2100],head_dim=64,mask=causal,layout=thd,page_size=16,lse=true", "serving", "tile_m=192,tile_n=32,stages=3,grain=32"},
      {"heads=6,kv_heads=1,seqlen_q=20,seqlen_k=3300,head_dim=72,mask=causal,sinks=true,lse=true", "serving", "tma=0,q_registers=0"},
      {"heads=32,kv_heads=1,seqlens_q=[5 1],seqlens_k=[700 333],head_dim=64,mask=causal,window=600,page_size=32", "serving", "tile_m=64"},
      {"heads=8,kv_heads=2,seqlens_q=[1 40],seqlens_k=[2100 300],head_dim=64,dtype=bf16,kv_dtype=fp8,mask=causal,layout=thd,page_size=16", "serving", "tile_n=32,stages=3,grain=8"},
      {"heads=4,kv_heads=1,seqlens_q=[4 1 0 3 5],seqlens_k=[2100 300 9 0 40],head_dim=128,dtype=bf16,kv_dtype=fp8,mask=causal,layout=thd,page_size=16,lse=true", "serving", "tile_m=128,tile_n=128,grain=8"},
      {"heads=3,kv_heads=1,seqlens_q=[4 30 1],seqlens_k=[1500 1400 77],head_dim=96,head_dim_v=16,dtype=fp8,mask=causal,window=1300,alibi=true,sinks=true", "serving", "tile_m=64,tile_n=96"},
      // Wide heads.
      {"heads=16,kv_heads=1,seqlen_q=1,seqlens_k=[700 0 65],head_dim=576,head_dim_v=512,shared_kv=true,dtype=bf16,mask=causal,page_size=64,lse=true", "serving", "grain=8"},
      {"heads=40,kv_heads=1,seqlens_q=[2 1],seqlens_k=[150 9],head_dim=576,head_dim_v=512,shared_kv=true,mask=causal,layout=thd,page_size=1,scale=0.5", "serving", "tile_n=32"},
      {"heads=50,kv_heads=1,seqlen_q=1,seqlen_k=900,head_dim=576,head_dim_v=512,shared_kv=true,lse=true", "serving"},
      {"heads=2,kv_heads=1,seqlen_q=1,seqlen_k=900,head_dim=320,head_dim_v=256,shared_kv=true,lse=true", "serving", "grain=32"},
      {"heads=4,kv_heads=2,seqlen_q=40,seqlen_k=130,head_dim=512,dtype=bf16,mask=causal,layout=bshd", "serving"},
      {"heads=6,kv_heads=1,seqlens_q=[12 3],seqlens_k=[1100 40],head_dim=288,head_dim_v=256,shared_kv=true,mask=causal,window=900,softcap=30,alibi=true,sinks=true,lse=true", "serving"},
      {"heads=2,kv_heads=1,seqlen_q=2,seqlen_k=4200,head_dim=64,head_dim_v=384,deterministic=true", "serving"},

      {"heads=7,seqlen_q=100,seqlen_k=410,head_dim=64,mask=causal", "mma", "tile_m=192,tile_n=32,stages=3"},
      {"heads=2,seqlen_q=150,seqlen_k=200,head_dim=128", "mma", "tile_m=128,tile_n=32,q_registers=0"},
      {"heads=2,seqlen_q=300,seqlen_k=200,head_dim=64,mask=causal", "mma", "tile_m=256,tile_n=96"},

      {"batch=2,heads=4,kv_heads=2,seqlen_q=1,seqlen_k=1000,head_dim=128", "decode", "splits=3"},
      {"heads=8,kv_heads=1,seqlen_q=5,seqlen_k=700,head_dim=64,mask=causal", "decode", "tile_m=32,splits=11"},
      {"heads=6,kv_heads=2,seqlen_q=13,seqlen_k=90,head_dim=64,dtype=bf16,mask=causal_top_left,layout=bshd", "decode", "splits=2,cluster=0"},
      {"heads=4,kv_heads=1,seqlen_q=9,seqlen_k=5,head_dim=64,mask=causal", "decode", "tile_m=32,splits=7"},
      {"heads=1,seqlen_q=2,seqlen_k=2500,head_dim=64", "decode", "splits=19"},
      {"batch=2,heads=6,kv_heads=2,seqlen_q=1,seqlen_k=1001,head_dim=128", "decode", "splits=8,cluster=1"},
      {"heads=7,kv_heads=1,seqlen_q=11,seqlen_k=7,head_dim=64,dtype=bf16,mask=causal", "decode", "tile_m=64,splits=4,cluster=1"},
      {"heads=4,kv_heads=2,seqlen_q=1,seqlen_k=1100,head_dim=128,dtype=fp8", "decode", "tile_n=256,splits=2,cluster=1"},

      // More work than a whole GPU takes in one round, and more K and V than its L2 cache holds.
      {.shape = "batch=3,heads=22,kv_heads=11,seqlen_q=1111,seqlen_k=1234,head_dim=64,dtype=bf16", .gpu_only = true},
      {.shape = "batch=3,heads=16,seqlen_q=1024,head_dim=64,scale=1.5", .gpu_only = true},
      {.shape = "heads=32,kv_heads=8,seqlen_q=2048,head_dim=128,scale=1,dtype=bf16,mask=causal", .gpu_only = true},
      {.shape = "batch=5,heads=13,seqlen_q=1500,seqlen_k=2049,head_dim=128,mask=causal,layout=bshd", .gpu_only = true},
      {.shape = "batch=2,heads=32,kv_heads=8,seqlen_q=1,seqlen_k=30001,head_dim=128,dtype=bf16", .gpu_only = true},
      {.shape = "heads=32,kv_heads=8,seqlens_q=[1500 3 700 1111],seqlens_k=[2049 900 700 1500],head_dim=128,mask=causal,window=600,page_size=48,lse=true", .gpu_only = true},
      {.shape = "heads=32,kv_heads=8,seqlen_q=77,seqlen_k=9001,head_dim=128,mask=causal", .family = "hopper", .config = "splits=8", .gpu_only = true},
      {.shape = "batch=3,heads=13,seqlen_q=700,seqlen_k=3001,head_dim=128,dtype=bf16", .family = "hopper", .config = "splits=2", .gpu_only = true},
      {.shape = "heads=64,kv_heads=8,seqlen_q=1,seqlens_k=[9001 17 4096 0 300],head_dim=64,dtype=bf16,sinks=true,page_size=16,lse=true", .gpu_only = true},
      {.shape = "heads=4,kv_heads=2,seqlen_q=256,seqlen_k=131072,head_dim=128,dtype=fp8,mask=causal", .gpu_only = true},
      {.shape = "heads=32,kv_heads=8,seqlen_q=1,seqlens_k=[131072 17 4096],head_dim=128,dtype=bf16,kv_dtype=fp8,page_size=16", .gpu_only = true},
      {.shape = "heads=128,kv_heads=1,seqlen_q=2,seqlens_k=[9001 17 4096 300],head_dim=576,head_dim_v=512,shared_kv=true,dtype=bf16,mask=causal,page_size=64", .gpu_only = true},
      {.shape = "batch=64,heads=16,kv_heads=1,seqlen_q=2,seqlen_k=1000,head_dim=576,head_dim_v=512,shared_kv=true,mask=causal", .gpu_only = true},
      {.shape = "heads=32,kv_heads=4,seqlen_q=1500,head_dim=512,dtype=bf16,mask=causal", .gpu_only = true},
  };
}
// clang-format on

}  // namespace fmha::test
