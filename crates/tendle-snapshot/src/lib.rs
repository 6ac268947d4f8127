//! Content-addressed storage of file trees and memory images.
