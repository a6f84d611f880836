fmha_library(measure
             SOURCES checker.cpp guarded.cpp pacer.cpp race.cpp rotation.cpp statistics.cpp
                     peak.cpp measurer.cpp
             PUBLIC fmha_device fmha_reference PRIVATE fmt::fmt)
