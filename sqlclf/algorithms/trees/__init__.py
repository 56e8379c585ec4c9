"""Decision trees and forests: one grower, with the split rule and the pruning as its variable parts."""
