// Goes after a user's source, so that the compiler holds the kernel's parameters against the
// manifest's arguments.

namespace fmha_signature {

template <char Kind, unsigned long long Bytes>
struct Type {};

template <typename T>
struct Describe {
  using type = Type<__is_class(T) ? 's' : 'i', sizeof(T)>;
};
template <typename T>
struct Describe<T*> {
  using type = Type<'p', 8>;
};
template <>
struct Describe<float> {
  using type = Type<'f', 4>;
};
template <>
struct Describe<double> {
  using type = Type<'f', 8>;
};

template <typename Kernel>
struct Of;
template <typename... Parameters>
struct Of<void (*)(Parameters...)> {
  static constexpr int count = sizeof...(Parameters);
};

template <int Index, typename Kernel, typename Given>
constexpr bool takes = true;
template <int Index, typename First, typename... Rest, typename Given>
constexpr bool takes<Index, void (*)(First, Rest...), Given> =
    Index == 0 ? __is_base_of(typename Describe<First>::type, Given)
               : takes<Index - 1, void (*)(Rest...), Given>;

}  // namespace fmha_signature
