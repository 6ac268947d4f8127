//! Secrets of 256 random bits. Nobody can guess one, so a fast hash is enough to store it by.

pub type Digest = [u8; 32];

pub fn random<const N: usize>() -> [u8; N] {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).expect("the kernel has random bytes");
    bytes
}

pub fn fresh() -> String {
    hex::encode(random::<32>())
}

pub fn digest(secret: &str) -> Digest {
    blake3::hash(secret.as_bytes()).into()
}
