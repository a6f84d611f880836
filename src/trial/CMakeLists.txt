fmha_library(trial
  SOURCES candidate.cpp progress.cpp reference_prefetcher.cpp sampling.cpp trial_runner.cpp
          wording.cpp work.cpp
  PUBLIC fmha_store fmha_worker PRIVATE fmha_report fmt::fmt)
