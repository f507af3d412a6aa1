//! A new item of a public trait, even a hidden one, can make a user's own name ambiguous.

use cuda_check::blas::Scalar;

trait Number {
    const ZERO: Self;
    const ONE: Self;
}

impl Number for f32 {
    const ZERO: Self = 0.0;
    const ONE: Self = 1.0;
}

#[test]
fn a_scalar_leaves_the_usual_constants_to_the_users_trait() {
    fn alpha_and_beta<T: Scalar + Number>() -> (T, T) {
        (T::ONE, T::ZERO)
    }
    assert_eq!(alpha_and_beta::<f32>(), (1.0, 0.0));
}
