fmha_test(input SOURCES safetensors_test.cpp shapes_test.cpp space_test.cpp
                LIBRARIES fmha_input rapidcheck)
