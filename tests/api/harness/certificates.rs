//! Throwaway certificate authorities.

use openssl::asn1::Asn1Time;
use openssl::bn::BigNum;
use openssl::ec::{EcGroup, EcKey};
use openssl::error::ErrorStack;
use openssl::hash::MessageDigest;
use openssl::nid::Nid;
use openssl::pkey::{PKey, Private};
use openssl::x509::extension::{BasicConstraints, ExtendedKeyUsage, SubjectAlternativeName};
use openssl::x509::{X509, X509Name};

pub struct Identity {
    pub certificate: X509,
    pub key: PKey<Private>,
}

impl Identity {
    pub fn authority(name: &str) -> Self {
        Self::signed(name, None).unwrap()
    }

    pub fn issue(&self, host: &str) -> Self {
        Self::signed(host, Some(self)).unwrap()
    }

    pub fn pem(&self) -> Vec<u8> {
        self.certificate.to_pem().unwrap()
    }

    fn signed(name: &str, issuer: Option<&Self>) -> Result<Self, ErrorStack> {
        let curve = EcGroup::from_curve_name(Nid::X9_62_PRIME256V1)?;
        let key = PKey::from_ec_key(EcKey::generate(&curve)?)?;
        let mut subject = X509Name::builder()?;
        subject.append_entry_by_nid(Nid::COMMONNAME, name)?;
        let subject = subject.build();

        let mut draft = X509::builder()?;
        draft.set_version(2)?;
        draft.set_serial_number(&*BigNum::from_u32(rand::random())?.to_asn1_integer()?)?;
        draft.set_subject_name(&subject)?;
        draft.set_pubkey(&key)?;
        draft.set_not_before(&*Asn1Time::days_from_now(0)?)?;
        draft.set_not_after(&*Asn1Time::days_from_now(2)?)?;
        match issuer {
            None => {
                draft.set_issuer_name(&subject)?;
                draft.append_extension(BasicConstraints::new().critical().ca().build()?)?;
            }
            Some(issuer) => {
                draft.set_issuer_name(issuer.certificate.subject_name())?;
                let context = draft.x509v3_context(Some(&issuer.certificate), None);
                let hosts = SubjectAlternativeName::new().dns(name).build(&context)?;
                draft.append_extension(hosts)?;
                draft.append_extension(ExtendedKeyUsage::new().server_auth().build()?)?;
            }
        }
        draft.sign(issuer.map_or(&key, |it| &it.key), MessageDigest::sha256())?;
        Ok(Self { certificate: draft.build(), key })
    }
}
