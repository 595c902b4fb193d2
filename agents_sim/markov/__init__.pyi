from .filtering import Filters as Filters
from .fitting import Fit as Fit
from .fitting import Fits as Fits
from .fitting import fit_hmm as fit_hmm
from .fitting import fit_hmms as fit_hmms
from .hmm import HMM as HMM
