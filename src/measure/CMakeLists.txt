fmha_library(measure
             SOURCES checker.cpp guarded.cpp pacer.cpp race.cpp rotation.cpp statistics.cpp
                     peak.cpp testbed.cpp
             PUBLIC fmha_device fmha_reference PRIVATE fmt::fmt)
