"""A path, folder or frame in; a LazyFrame of typed, resolved columns out."""

from clusterreport.sources.listing import input_files
from clusterreport.sources.opening import label_like, open_source
